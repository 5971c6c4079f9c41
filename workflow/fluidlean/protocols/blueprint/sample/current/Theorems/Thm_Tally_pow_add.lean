import Definitions.Def_Tally

namespace Tally

theorem pow_add (a m n : Tally) : a.pow (m.add n) = (a.pow m).mul (a.pow n) := by sorry

end Tally
