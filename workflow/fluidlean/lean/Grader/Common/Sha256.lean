/-! SHA-256 (FIPS 180-4). `Expr.hash` has 32 bits, so a cheat could collide with it. -/

namespace Tool.Sha256

private def primes : List Nat :=
  (List.range 312).filter fun n => n > 1 && (List.range n).all fun d => d < 2 || n % d != 0

/-- The first 32 bits of the fraction of the `k`-th root of `n`, by bisection. -/
private def rootBits (k n : Nat) : UInt32 :=
  UInt32.ofNat <| (List.range 40).foldr (init := 0) fun bit root =>
    if (root + 2 ^ bit) ^ k ≤ n * 2 ^ (32 * k) then root + 2 ^ bit else root

private def initial : Array UInt32 := ((primes.take 8).map (rootBits 2)).toArray
private def constants : Array UInt32 := (primes.map (rootBits 3)).toArray

@[inline] private def rotate (x n : UInt32) : UInt32 := (x >>> n) ||| (x <<< (32 - n))

private partial def schedule (data : ByteArray) (offset : Nat) (w : Array UInt32) : Array UInt32 :=
  let t := w.size
  if t < 16 then
    let byte (i : Nat) := (data.get! (offset + 4 * t + i)).toUInt32
    schedule data offset <| w.push (byte 0 <<< 24 ||| byte 1 <<< 16 ||| byte 2 <<< 8 ||| byte 3)
  else if t < 64 then
    let x := w[t - 15]!
    let y := w[t - 2]!
    schedule data offset <| w.push <| w[t - 16]! + (rotate x 7 ^^^ rotate x 18 ^^^ x >>> 3) +
      w[t - 7]! + (rotate y 17 ^^^ rotate y 19 ^^^ y >>> 10)
  else w

private partial def rounds (s w : Array UInt32) (t : Nat) (a b c d e f g h : UInt32) : Array UInt32 :=
  if t < 64 then
    let x := h + (rotate e 6 ^^^ rotate e 11 ^^^ rotate e 25) + ((e &&& f) ^^^ (~~~e &&& g)) +
      constants[t]! + w[t]!
    let y := (rotate a 2 ^^^ rotate a 13 ^^^ rotate a 22) + ((a &&& b) ^^^ (a &&& c) ^^^ (b &&& c))
    rounds s w (t + 1) (x + y) a b c (d + x) e f g
  else #[s[0]! + a, s[1]! + b, s[2]! + c, s[3]! + d, s[4]! + e, s[5]! + f, s[6]! + g, s[7]! + h]

private def pushWord (bytes : ByteArray) (x : UInt32) : ByteArray :=
  bytes.push (x >>> 24).toUInt8 |>.push (x >>> 16).toUInt8 |>.push (x >>> 8).toUInt8 |>.push x.toUInt8

def digest (message : ByteArray) : ByteArray := Id.run do
  let bits := (8 * message.size).toUInt64
  let mut data := message.push 0x80
  while data.size % 64 != 56 do data := data.push 0
  data := pushWord (pushWord data (bits >>> 32).toUInt32) bits.toUInt32
  let mut s := initial
  for block in [0:data.size / 64] do
    s := rounds s (schedule data (64 * block) (Array.mkEmpty 64)) 0
      s[0]! s[1]! s[2]! s[3]! s[4]! s[5]! s[6]! s[7]!
  return s.foldl pushWord .empty

def hex (bytes : ByteArray) : String :=
  bytes.foldl (init := "") fun text b =>
    text.push (Nat.digitChar (b.toNat / 16)) |>.push (Nat.digitChar (b.toNat % 16))

/-- The first `bytes` bytes of the digest of `text`, in hexadecimal. -/
def short (text : String) (bytes : Nat) : String := hex ((digest text.toUTF8).extract 0 bytes)

/-- info: "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad" -/
#guard_msgs in #eval short "abc" 32

end Tool.Sha256
