from contrastlab.report.typeset import Display, to_markdown


def test_narrow_column_keeps_a_valid_rule():
    table = Display([("", "a"), ("", "p")], [["x", ""]], "Caption.", text_columns=1)
    assert to_markdown(table).splitlines()[1] == "| --- | --: |"
