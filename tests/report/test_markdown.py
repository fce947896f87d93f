import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from exactprob.report.markdown import render_markdown
from exactprob.results.document import make_document, to_json
from exactprob.results.schema import parse_document
from tests.cases.agreements import HOSTILE, agreement, undecided, wrong

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def markdown(*agreements, **options):
    return render_markdown(parse_document(make_document(map(to_json, agreements), **options), ""))


@pytest.mark.parametrize(
    ("agreements", "options", "title"),
    [
        ([agreement()] * 2, {}, "✅ All 2 claims agree"),
        ([agreement()] * 2, {"stopped_early": True}, "⚠️ Incomplete after 2 claims"),
        ([], {}, "⚠️ No claim was checked"),
        ([agreement(), undecided()], {}, "⚠️ 1 of 2 claims is inconclusive"),
        ([undecided(), wrong()], {}, "❌ 1 of 2 claims disagrees"),
    ],
)
def test_the_title_is_the_verdict(agreements, options, title):
    assert f"\n# {title}\n" in markdown(*agreements, **options)


@given(st.text("ab1 \\`*_[]()<>&|$~#!.:-+=;@", min_size=1).map(str.strip).filter(bool))
@example(HOSTILE)
@example("1. a")
@example("---")
def test_any_text_is_rendered_as_itself(text):
    result = wrong(name=text, meaning=text, notes=(text,), replay="```" + text, trace=())
    tokens = PARSER.parse(markdown(result))
    inline = [token.children for token in tokens if token.type == "inline"]
    assert {child.type for children in inline for child in children} == {"text"}
    assert [child.content for children in inline for child in children].count(text) == 3
    assert [token.content for token in tokens if token.type == "fence"] == [f"```{text}\n"]


def test_a_huge_suite_fits_a_job_summary_with_its_failure_on_top():
    text = markdown(*[agreement(name="n" * 900, trace=())] * 1500, wrong())
    assert len(text.encode()) < 2**20
    assert text.index("off_by_one") < text.index("nnn")
    assert "more are in index.html" in text
