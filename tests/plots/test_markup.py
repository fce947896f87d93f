from xml.etree import ElementTree

from exactprob.plots.charts import Axis, Chart, Guide, Series
from exactprob.plots.markup import chart_svg
from exactprob.plots.sketch import chart_sketch

NAMES = ("$x^{$", "</text><a>", "#0b6bcb &amp;", "a\x00b")
CHART = Chart(
    title='"><a>',
    x=Axis("$}$"),
    y=Axis("$_$", names=NAMES),
    series=(Series("_$^$", "bars", "exact", (0.1, 0.2, 0.3, 0.4), (0, 1, 2, 3)),),
)


def test_labels_stay_text():
    root = ElementTree.fromstring(chart_svg(CHART))
    texts = {element.text for element in root.iter("text")}
    assert {*NAMES[:3], r"a\x00b", "$}$", "$_$", "_$^$"} <= texts
    assert root.get("aria-label") == CHART.title


def test_the_same_chart_gives_the_same_bytes_and_a_key_gives_other_ids():
    def ids(svg):
        return {element.get("id") for element in ElementTree.fromstring(svg).iter()} - {None}

    first = chart_svg(CHART, "a")
    assert first == chart_svg(CHART, "a")
    assert ids(first).isdisjoint(ids(chart_svg(CHART, "b")))


def test_a_sketch_places_its_points_and_names_its_ranges():
    chart = Chart(
        title="",
        x=Axis("trials", log=True),
        y=Axis("mean", limits=(0, 1)),
        series=(Series("", "line", "simulated", (1, 10, 100), (0, 1, 0.5)),),
        guides=(Guide("", "y", 0.5),),
    )
    svg, axes = chart_sketch(chart)
    routes = [path.get("d") for path in ElementTree.fromstring(svg)]
    assert routes == ["M0 80H400", "M8 160 200 0 392 80"]
    assert axes == "Across: trials, 1 to 100 on a log scale. Up: mean, 0 to 1."
