from contrastlab.report.typeset import TextTable, to_markdown


def test_narrow_column_keeps_a_valid_rule():
    table = TextTable([("", "a"), ("", "p")], [["x", ""]], "Caption.", text_columns=1)
    assert to_markdown(table).splitlines()[1] == "| --- | --: |"
