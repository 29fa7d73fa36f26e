"""Keywords are the command's options."""

import inspect
import re

import pytest

import ninelight
from ninelight import _options

TYPED = {
    "track": _options.TrackOptions,
    "enroll": _options.EnrollOptions,
    "identify": _options.IdentifyOptions,
    "evaluate": _options.EvaluateOptions,
    "synth": _options.SynthOptions,
    "light": _options.LightCommandOptions,
}


@pytest.mark.parametrize("name", TYPED)
def test_every_option_in_the_help_is_a_typed_and_documented_keyword(command, name):
    listed = set(re.findall(r"^ +(?:-\w, )?--([a-z-]+)", command(name, "-h"), re.MULTILINE)) - {"help", "json"}
    keywords = {"with_" if option == "with" else option.replace("-", "_") for option in listed}
    function = getattr(ninelight, name)
    parameters = inspect.signature(function).parameters
    positional = {each.name for each in parameters.values() if each.kind is not each.KEYWORD_ONLY}
    assert keywords - positional == set(parameters) - positional - {"bgr", "progress"}
    assert keywords - positional == set(TYPED[name].__annotations__), "bring python/ninelight/_options.py up to date"
    assert all(f"\n  {keyword}: " in function.__doc__ for keyword in keywords - positional)


def test_the_defaults_in_a_signature_are_the_commands():
    defaults = {name: each.default for name, each in inspect.signature(ninelight.track).parameters.items()}
    assert [defaults[name] for name in ("faces", "refine", "focal")] == [1, False, None]
    assert inspect.signature(ninelight.synth).parameters["size"].default == "256x256"


def test_values_may_be_written_as_in_python_or_as_in_the_shell():
    typed = ninelight.light(lamp=[(40, 15), (-30, 0, 0.5, (255, 216, 176))], ambient=0.1)
    assert typed == ninelight.light(lamp=["40,15", "-30,0,0.5,ffd8b0"], ambient="0.1")
    assert ninelight.light(lamp=(-40, 15))[0].lamp.azimuth == -40


@pytest.mark.parametrize(
    ("options", "kind", "words"),
    [
        ({"face": 2}, TypeError, "did you mean 'faces'"),
        ({"faces": 99}, ValueError, "'99' for 'faces='"),
        ({"focal": 500, "fov": 60}, ValueError, "'focal=' cannot be used with 'fov='"),
        ({"with": "ears"}, ValueError, "landmarks"),
        ({"output": "rows.mp4"}, ValueError, "rows.mp4"),
    ],
)
def test_a_wrong_option_is_named_as_a_keyword(film, options, kind, words):
    with pytest.raises(kind, match=words):
        ninelight.track(film.video, **options)


def test_a_tracker_takes_no_option_for_files():
    with pytest.raises(TypeError, match="overlay"):
        ninelight.Tracker(overlay="a.mp4")
