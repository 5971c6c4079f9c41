import Definitions.Def_Tally

namespace Tally

theorem add_right_comm (a b c : Tally) : (a.add b).add c = (a.add c).add b := by sorry

end Tally
