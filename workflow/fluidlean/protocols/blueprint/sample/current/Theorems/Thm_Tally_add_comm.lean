import Definitions.Def_Tally

namespace Tally

theorem add_comm (a b : Tally) : a.add b = b.add a := by sorry

end Tally
