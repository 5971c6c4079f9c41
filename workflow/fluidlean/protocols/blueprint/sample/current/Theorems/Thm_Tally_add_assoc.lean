import Definitions.Def_Tally

namespace Tally

theorem add_assoc (a b c : Tally) : (a.add b).add c = a.add (b.add c) := by sorry

end Tally
