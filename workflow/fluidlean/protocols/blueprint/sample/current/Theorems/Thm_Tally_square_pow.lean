import Definitions.Def_TallySquare

namespace Tally

theorem square_pow (a b n : Tally) :
    ((a.mul b).pow two).pow n = (a.pow n).square.val.mul (b.pow n).square.val := by sorry

end Tally
