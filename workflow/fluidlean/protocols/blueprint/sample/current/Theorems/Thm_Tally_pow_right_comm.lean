import Definitions.Def_Tally

namespace Tally

theorem pow_right_comm (a m n : Tally) : (a.pow m).pow n = (a.pow n).pow m := by sorry

end Tally
