import Definitions.Def_Tally

namespace Tally

theorem pow_mul (a m n : Tally) : a.pow (m.mul n) = (a.pow m).pow n := by sorry

end Tally
