"""What is written parses back to the same tree."""

from dataclasses import replace
from fractions import Fraction

from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from lagrange import tree
from lagrange.syntax.parser import parse_document
from lagrange.syntax.wrapping import WIDTH
from lagrange.syntax.writer import write_document, write_node

names = st.sampled_from(["x", "T", "e", "lambda", "θ", "a_rather_long_name_for_a_symbol"])
leaves = names.map(tree.Name) | st.sampled_from(["0", "2", "0.5", ".5", "1e-3"]).map(
    lambda text: tree.Number(Fraction(text), text)
)


def several(parts, least=1):
    return st.lists(parts, min_size=least, max_size=3).map(tuple)


def loops_of(inner):
    bindings = st.builds(tree.Binding, names, st.builds(tree.Span, st.none() | inner, inner))
    return st.builds(tree.Loops, several(bindings), st.none() | inner)


def compounds(inner):
    signed = st.tuples(st.sampled_from([1, -1]), inner)
    return st.one_of(
        several(signed, 2).map(tree.Sum),
        inner.map(lambda node: tree.Sum(((-1, node),))),
        st.builds(tree.Product, inner, several(st.tuples(st.sampled_from(["*", "/", ".*", "./", "@"]), inner))),
        st.builds(tree.Power, inner, inner, st.booleans()),
        inner.map(tree.Transpose),
        st.builds(tree.Call, names, several(inner), st.just(()) | inner.map(lambda node: (("axis", node),))),
        st.builds(tree.Subscript, inner, several(inner | st.builds(tree.Span, inner, inner))),
        several(inner).map(tree.Stack),
        st.builds(tree.Comparison, st.tuples(inner, inner), st.tuples(st.sampled_from(["<", "==", "!="]))),
        st.builds(tree.Logic, st.sampled_from(["and", "or"]), several(inner, 2)),
        st.builds(tree.Logic, st.just("not"), st.tuples(inner)),
        st.builds(tree.Reduction, st.just("sum"), inner, loops_of(inner)),
        st.builds(tree.Comprehension, inner, loops_of(inner)),
    )


nodes = st.recursive(leaves, compounds, max_leaves=12)
bounds = st.builds(tree.Attribute, st.sampled_from([">=", "<"]), st.tuples(nodes))
ranges = st.builds(tree.Attribute, st.sampled_from(["interval", "range", "set"]), st.tuples(nodes, leaves))
declared = st.builds(tree.Declared, names, st.none() | loops_of(leaves), several(bounds | ranges, 0), st.none() | nodes)
statements = st.one_of(
    st.builds(tree.Declaration, st.just("param"), several(declared)),
    st.builds(tree.Definition, st.sampled_from(["let", "output"]), names, nodes, st.none() | loops_of(leaves)),
    st.builds(tree.Objective, st.just("minimize"), nodes),
    st.builds(
        tree.Relation,
        st.tuples(nodes, nodes),
        st.tuples(st.sampled_from(["<=", "==", ">>"])),
        st.just("") | names,
        st.none() | loops_of(leaves),
        several(names, 0),
    ),
)


# Shrinking a failure in a strategy this deep takes minutes.
@settings(max_examples=120, derandomize=True, deadline=None, database=None, phases=[Phase.generate])
@given(st.lists(statements, max_size=4))
def test_any_document_parses_back(some):
    document = tree.Document(tuple(some))
    assert parse_document(write_document(document)) == document


def test_a_model_in_the_house_style_is_written_as_it_stands():
    text = """model svm "50% <b> \\input"

dim n, p
param X[n, p]  "one sample a row"
param C > 0 default 1

var w[p], b, xi[n]

minimize 1/2*norm(w)^2 + C*sum(xi)  # a comment
subject to
  margin: y .* (X*w + b) >= 1 - xi  dual alpha
  slack:  xi[i] >= 0                for i in n
  -b <= 1

output width = 2/norm(w)
"""
    assert write_document(parse_document(text)) == text


def test_long_sums_are_broken_where_the_parser_reads_on():
    long = " - ".join(f"cost{k}*x{k}" for k in range(60))
    document = parse_document(f"minimize {long}\nsubject to\n a: {long} <= 1\n -{long} >= 0")
    text = write_document(document)
    assert max(map(len, text.splitlines())) <= WIDTH
    assert parse_document(text) == document


def test_a_long_declaration_is_broken_between_its_items():
    items = [f"a_rather_long_name_{k}[n, n] >= 0" for k in range(7)]
    written = write_document(parse_document("var " + ", ".join(items)))
    assert max(map(len, written.splitlines())) <= WIDTH
    assert all(item in written for item in items)


def test_a_leading_minus_never_continues_the_statement_above():
    for above in ("let u = x", "output u = x", "param c >= 1", "minimize x"):
        document = parse_document(f"var x\nsubject to x <= 1\n{above}; -x <= 2")
        assert len(document.statements) == 4
        assert parse_document(write_document(document)) == document


def test_a_derived_fraction_keeps_its_value():
    quarter, x = tree.Number(Fraction(1, 4)), tree.Name("x")
    assert write_node(tree.Product(quarter, (("*", x),))) == "1/4*x"
    assert write_node(tree.Product(x, (("/", quarter),))) == "x/(1/4)"
    assert write_node(tree.Power(x, quarter)) == "x^(1/4)"


def test_a_derived_declaration_is_never_ambiguous():
    (declaration,) = parse_document("var y >= 0, x").statements
    turned = tree.Document((replace(declaration, items=declaration.items[::-1]),))
    assert write_document(turned) == "var x\nvar y >= 0\n"
