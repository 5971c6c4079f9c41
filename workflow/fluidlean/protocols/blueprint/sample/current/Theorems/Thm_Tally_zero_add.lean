import Definitions.Def_Tally

namespace Tally

theorem zero_add (a : Tally) : zero.add a = a := by sorry

end Tally
