from docs import atom_table
from lagrange import atoms
from lagrange.atoms.base import Atom


def test_the_tables_of_the_manual_are_current():
    assert atom_table.PAGE.read_text(encoding="utf-8") == atom_table.page(), "run python docs/atom_table.py"


def test_every_atom_has_a_row_of_conjugates():
    curved = [atom for atom in vars(atoms).values() if isinstance(atom, Atom)]
    names = {atom.name for atom in curved if type(atom).conjugate is not Atom.conjugate}
    assert [name for name in names if f"{name}(" not in atom_table.OF_SCALARS + atom_table.OF_ARRAYS] == []
