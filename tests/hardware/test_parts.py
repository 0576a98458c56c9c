import pytest

from hlsfuse.errors import InputError
from hlsfuse.hardware.parts import Target, find_part


@pytest.mark.parametrize("typed", ["xc7z020clg400-1", "XC7Z020CLG400-1", " xc7z020-clg400-1 "])
def test_every_spelling_of_a_part_gives_the_same_part(typed):
    assert find_part(typed) == Target().part


@pytest.mark.parametrize(
    ("typed", "name", "family", "dsp"),
    [
        ("xcu250figd2104-2l-e", "xcu250-figd2104-2L-e", "xcup", 12288),
        ("xcu55c-fsvh2892-2L-e", "xcu55c-fsvh2892-2L-e", "xcup", 9024),
        ("xczu3egsbva484-1-e", "xczu3eg-sbva484-1-e", "xcup", 360),
        ("xck26-sfvc784-2LV-c", "xck26-sfvc784-2LV-c", "xcup", 1248),
        ("xc7a35ticsg324-1L", "xc7a35ticsg324-1L", "xc7", 90),
        ("xcku115-flvb2104-2-e", "xcku115-flvb2104-2-e", "xcu", 5520),
        ("xc7z020", "xc7z020", "xc7", 220),
        ("XC7Z020-1CLG400C", "xc7z020clg400-1", "xc7", 220),
        ("XCZU3EG-1SBVA484E", "xczu3eg-sbva484-1-e", "xcup", 360),
    ],
)
def test_capacities_go_by_the_device(typed, name, family, dsp):
    part = find_part(typed)
    assert (part.name, part.family, part.dsp) == (name, family, dsp)


@pytest.mark.parametrize(
    ("name", "family"),
    [
        ("xc7s50csga324-1", "xc7"),
        ("xc7z030sbg485-1", "xc7"),
        ("xc7z007sclg400-1", "xc7"),
        ("xcvu095-ffva2104-2-e", "xcu"),
        ("xcvu13p-fhgb2104-2-e", "xcup"),
    ],
)
def test_a_device_outside_the_table_has_a_family_and_no_capacities(name, family):
    part = find_part(name)
    assert (part.name, part.family, part.lut) == (name, family, None)


@pytest.mark.parametrize("typed", ["xc7z02clg400-1", "x7z020clg400-1", "xc7z020; exit"])
def test_an_unknown_part_is_refused_with_the_nearest_device(typed):
    with pytest.raises(InputError, match="nearest known device is xc7z020"):
        find_part(typed)
