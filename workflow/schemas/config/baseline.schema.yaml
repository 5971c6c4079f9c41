description: Stock tactics, tried on the cards to tell the easy ones from the rest.
type: object
additionalProperties: false
default: {}
properties:
  cards:
    description: How many graded cards are tried, chosen by hash, or `all`.
    type: [integer, string]
    minimum: 0
    pattern: "^all$"
    default: 0
  tactics:
    description: Each is tried as a card's whole proof. One that the card's imports do not offer fails.
    type: array
    items: {type: string, pattern: "\\S"}
    minItems: 1
    uniqueItems: true
    default: [rfl, decide, simp, simp_all, omega, grind, aesop, "exact?"]
  heartbeats:
    description: Lean's maxHeartbeats for one attempt.
    type: integer
    minimum: 1
    default: 20000
  shards:
    description: How many jobs share the work. It does not change the results.
    type: integer
    minimum: 1
    default: 8
