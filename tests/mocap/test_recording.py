import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from quadgame.drivers.mocap.playback import FileSettings
from quadgame.drivers.mocap.recording import read_recording, read_runs
from quadgame.errors import InputError

HEADER = "t,x,y,z,qx,qy,qz,qw"
ROWS = ["10.00,0.5,-1.25,1.0,0,0,0.6,0.8", "10.01,0.51,-1.25,1.0,0,0,0.6,0.8", "10.02,0.52,-1.25,1.0,0,0,0,1"]
CLEAN = "\n".join([HEADER, *ROWS, ""])
POSES = np.array([[float(cell) for cell in row.split(",")[1:]] for row in ROWS])


@pytest.fixture
def read(tmp_path):
    def read(text, **settings):
        (tmp_path / "take.csv").write_text(text, newline="")
        return read_runs(FileSettings(path=tmp_path / "take.csv", **settings))

    return read


SAME = {
    "clean": CLEAN,
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", "   "),
    "padded": CLEAN.replace(",", " , "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "decimal commas in one column": CLEAN.replace(",", ";").replace("10.", "10,"),
    "decimal commas and spaces": CLEAN.replace(",", " ").replace(".", ","),
    "quoted decimal commas": "\n".join(
        ",".join(f'"{cell.replace(".", ",")}"' for cell in row.split(",")) for row in CLEAN.split()
    ),
    "titles": "Flight 3, x, y and z\nRate,100\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,,,,,,\n"),
    "zero and NaN rows": CLEAN.replace("\n", "\n0,0,0,0,0,0,0,0\n" + ",".join(["NaN"] * 8) + "\n"),
    "repeated header and row": "\n".join([HEADER, ROWS[0], HEADER, ROWS[1], ROWS[1], ROWS[2]]),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "comments": CLEAN.replace("\n", "\n# 1,2,3\n"),
    "TUM": "\n".join(ROWS).replace(",", " "),
    "TUM with comments": "# ground truth\n# timestamp tx ty tz qx qy qz qw\n"
    + "\n".join(ROWS).replace(",", " "),
    "units in headings": CLEAN.replace(HEADER, "Time (s),Pos X [m],pos_y_m,posZ,q_x,q_y,q_z,q_w"),
    "units and spaces": CLEAN.replace(HEADER, "t [s],x [m],y (m),z [m],qx,qy,qz,qw").replace(",", " "),
    "units row": CLEAN.replace(HEADER, HEADER + "\ns,m,m,m,,,,"),
    "ROS": CLEAN.replace(
        HEADER,
        "%time,"
        + ",".join(
            f"field.pose.{part}.{axis}"
            for part, axes in [("position", "xyz"), ("orientation", "xyzw")]
            for axis in axes
        ),
    ),
    "EuRoC": "#timestamp [s],p_RS_R_x [m],p_RS_R_y [m],p_RS_R_z [m],q_RS_x [],q_RS_y [],q_RS_z [],q_RS_w [],"
    + "v_RS_R_x [m s^-1],v_RS_R_y [m s^-1],b_w_RS_S_x [rad s^-1],b_w_RS_S_y [rad s^-1]\n"
    + "\n".join(row + ",1,2,3,4" for row in ROWS),
    "EuRoC in words": CLEAN.replace(HEADER, "t,P Rs R X,P Rs R Y,P Rs R Z,Q Rs X,Q Rs Y,Q Rs Z,Q Rs W"),
    "quoted comment mark": CLEAN.replace("t,x", '"#timestamp [s]",x'),
    "hyphens": CLEAN.replace(HEADER, "t,body-px,body-py,body-pz,body-qx,body-qy,body-qz,body-qw"),
    "axes in brackets": CLEAN.replace(
        HEADER, "t,body (x),body (y) [m],body(z),body rot (x),body rot (y),body rot (z),body rot (w)"
    ),
    "TUM with a long comment": "# timestamp tx ty tz qx qy qz qw in the room's frame\n"
    + "\n".join(ROWS).replace(",", " "),
    "a last line with only a time": CLEAN + "10.015",
    "a last line that was cut off": CLEAN + "10.03,0.53,-1",
    "other columns": "\n".join([HEADER + ",vel_x,vel_y,note", *(row + ",3,4,ok" for row in ROWS)]),
    "other order": "\n".join(",".join(reversed(row.split(","))) for row in CLEAN.split()),
}


@pytest.mark.parametrize("name", SAME)
def test_gives_the_poses_of_the_clean_file(read, name):
    (run,) = read(SAME[name])
    assert run.times == pytest.approx([0, 0.01, 0.02])
    assert list(run.poses) == ["body"]
    assert run.poses["body"] == pytest.approx(POSES)


@pytest.mark.parametrize(
    "gap", ["0,0,0,0,0,0,0", "0,0,0,0,0,0,1", "nan,nan,nan,nan,nan,nan,nan", ",,,,,,", "1,NA,1,0,0,0,1", ""]
)
def test_a_row_with_a_time_and_no_pose_is_a_gap(read, gap):
    (run,) = read("\n".join([HEADER, ROWS[0], "10.01," + gap, ROWS[2]]), origin=(0, 0, 1))
    assert np.isnan(run.poses["body"][1]).all()
    assert run.poses["body"][::2, :3] == pytest.approx(POSES[::2, :3] - (0, 0, 1))


@pytest.mark.parametrize(
    ("text", "cause", "answer"),
    [
        ("t,x,y\n0,500,250\n0.01,510,250", "unlikely to be metres; set `units`", {"units": "mm"}),
        ("t,x,y\n0,50,25\n0.01,51,25", "unlikely to be metres; set `units`", {"units": "cm"}),
        ("t,x,y\n0,0.5,0.25\n10,0.51,0.25", "unlikely to be seconds; set `time_unit`", {"time_unit": "ms"}),
        ("frame,x,y\n7,0.5,0.25\n8,0.51,0.25", "set `rate_hz`", {"rate_hz": 100}),
        ("0.5 0.25 0\n0.51 0.25 0.01", "no headings", {"columns": {"x": 1, "y": 2, "time": 3}}),
        ("t,u,v\n0,0.5,0.25\n0.01,0.51,0.25", "headings t, u, v", {"columns": {"x": "u", "y": "V"}}),
        (
            "t,time,x,y\n5,0,0.5,0.25\n6,0.01,0.51,0.25",
            "1 and 2 could both be time",
            {"columns": {"time": 2}},
        ),
        (
            "t,x,y,qx,qy,qz\n0,0.5,0.25,0,0,1\n0.01,0.51,0.25,0,0,1",
            "no unit quaternion",
            {"columns": {"qw": None}},
        ),
        (
            "0.5 0.25 0 0 0 0.9 0.9 0\n0.51 0.25 0 0 0 0.9 0.9 1.1574074e-7",
            "is not TUM",
            {"columns": {"x": 1, "y": 2, "z": 3, "time": 8}, "time_unit": "days"},
        ),
    ],
)
def test_asks_where_it_would_have_to_guess(read, text, cause, answer):
    with pytest.raises(InputError, match=cause):
        read(text)
    (run,) = read(text, **answer)
    assert run.times == pytest.approx([0, 0.01])
    assert run.poses["body"] == pytest.approx(np.array([[0.5, 0.25, 0], [0.51, 0.25, 0]]))


@pytest.mark.parametrize(
    ("text", "settings", "cause"),
    [
        ("", {}, "no table of numbers"),
        (HEADER, {}, "no table of numbers"),
        (CLEAN.encode("utf-16").decode("latin-1"), {}, "UTF-8"),
        (f"{HEADER}\n{ROWS[0]}", {}, "at least two"),
        (CLEAN.replace("0.51", "oops"), {}, r"csv:3: 'oops' in column 2 is not a number"),
        (CLEAN.replace(".", ","), {}, "csv:2: 1. values for 8 columns"),
        (CLEAN.replace(",", " ").replace("0.51", ""), {}, "csv:3: 7 values for 8 columns"),
        (CLEAN.replace("10.02", "9"), {}, "csv:4: the time goes back"),
        (CLEAN.replace("10.02", "10").replace("10.01", "10"), {}, "more digits"),
        ("t_ms;x_mm;y_mm\n0;1,250;3\n10;1,251;3", {}, "csv:2: '1,250' .* thousands"),
        ("t;x_mm;y_mm\n0,5;1.250;3\n0,6;1.251;3", {}, "thousands"),
        ("t,x_mm,y_m\n0,1,1\n0.01,1,1", {}, "in m and mm"),
        ("t,x,y,z\n0,1,1,\n0.01,1,1,", {}, "every row's position is empty"),
        (CLEAN, {"columns": {"x": 9}}, "there are 8 columns"),
        (CLEAN, {"columns": {"qx": "qxx"}}, "did you mean 'qx'"),
        ("t;x;y\n0;-12.5;4\n0.01;-11.9;4", {}, "reach 12.5, which is unlikely to be metres"),
        (CLEAN, {"run": 2}, "no run '2'"),
    ],
)
def test_names_the_cause(read, text, settings, cause):
    with pytest.raises(InputError, match=cause):
        read(text, **settings)


def test_runs_each_start_at_zero(read):
    text = "traj,t,x,y\n0,0,1,1\n0,0.01,2,1\n1,0,3,1\n1,0.02,4,1"
    assert [(run.label, run.times[-1]) for run in read(text)] == [("0", 0.01), ("1", 0.02)]
    (run,) = read(text, run=1, body="puck")
    assert run.poses["puck"].tolist() == [[3, 1, 0], [4, 1, 0]]


def test_steps_of_time_and_a_flag(read):
    (run,) = read("x,y,dt,seen\n1,1,0.01,1\n2,1,0.02,0\n3,1,0.01,1", columns={"visible": "seen"})
    assert run.times == pytest.approx([0, 0.02, 0.03])
    assert run.poses["body"][:, 0] == pytest.approx([1, math.nan, 3], nan_ok=True)


@pytest.mark.parametrize(
    "text",
    [
        "time,blue_x,blue_y,Red 2.x,Red 2.y\n0,1,1,5,5\n0.01,2,1,,\n0.02,3,1,7,5",
        "time,name,x,y\n0,blue,1,1\n0,Red 2,5,5\n0.01,blue,2,1\n0.02,Red 2,7,5\n0.02,blue,3,1",
        "time,name,x,y\n0,blue,1,1\n0.01,blue,2,1\n0.02,blue,3,1\n0,Red 2,5,5\n"
        "0.01,Red 2,6,5\n0.01,Red 2,1,1\n0.02,Red 2,7,5",
    ],
    ids=["wide", "long", "a name twice"],
)
def test_several_bodies(read, text):
    (run,) = read(text)
    assert run.poses["blue"][:, 0].tolist() == [1, 2, 3]
    assert run.poses["Red 2"][:, 0] == pytest.approx([5, math.nan, 7], nan_ok=True)


TURN = Rotation.from_euler("XYZ", [10, 40, -20], degrees=True)


def cells(values):
    return ",".join(map(str, values))


def motive(rotation, angles):
    width, axes = len(angles), ",".join("XYZW"[: len(angles)])
    return f"""Format Version,1.23,Take Name,a,Rotation Type,{rotation},Length Units,Millimeters

,Type{",Rigid Body" * (width + 4)}{",Rigid Body Marker" * 3}
,Name{",Q Drone" * (width + 4)}{",Q Drone:Marker1" * 3}
,ID{",1" * (width + 7)}
,{",Rotation" * width},Position,Position,Position,Mean Marker Error,Position,Position,Position
Frame,Time (Seconds),{axes},X,Y,Z,,X,Y,Z
0,0.000000,{cells(angles)},100,200,300,0.2,9,9,9
1,0.008333{"," * (width + 7)}
"""


@pytest.mark.parametrize(
    "text",
    [
        motive("Quaternion", TURN.as_quat()),
        motive("XYZ", [10, 40, -20]),
        motive("XYZ", [10, 40, -20]).replace("Rotation Type,XYZ,", ""),
    ],
    ids=["quaternion", "euler", "euler with no type"],
)
@pytest.mark.parametrize("european", [False, True])
def test_motive_export(read, text, european):
    (run,) = read(text.replace(",", ";").replace(".", ",") if european else text)
    x, y, z, w = TURN.as_quat()
    assert run.times == pytest.approx([0, 0.008333])
    assert list(run.poses) == ["Q Drone"]
    assert run.poses["Q Drone"][0] == pytest.approx([-0.3, -0.1, 0.2, -z, -x, y, w])
    assert np.isnan(run.poses["Q Drone"][1]).all()


def tracker(label, unit, angles):
    width = len(angles)
    return f"""Objects
200
,,Global Angle {label}blue:blue{"," * (width + 3)}Global Angle {label}red:red{"," * (width + 3)}
Frame,Sub Frame{("," + cells(["RX", "RY", "RZ", "RW"][:width]) + ",TX,TY,TZ") * 2}
,{(f",{unit}" * width + ",mm,mm,mm") * 2}
41,0,{cells(angles)},100,200,300,{cells([0, 0, 0, 1][:width])},5,6,7
42,0
44,0{"," * (width + 3)},{cells(angles)},5,6,7

"""


@pytest.mark.parametrize(
    "text",
    [
        tracker("(Quaternion) ", "", TURN.as_quat()),
        tracker("", "rad", TURN.as_rotvec()),
        tracker("", "deg", TURN.as_rotvec(degrees=True)),
    ],
    ids=["quaternion", "helical", "degrees"],
)
def test_tracker_export(read, text):
    (run,) = read(text)
    assert run.times == pytest.approx([0, 0.005, 0.015])
    assert run.poses["blue"][0] == pytest.approx([0.1, 0.2, 0.3, *TURN.as_quat()])
    assert run.poses["red"][0] == pytest.approx([0.005, 0.006, 0.007, 0, 0, 0, 1])
    assert np.isnan(run.poses["blue"][1:]).all()
    assert np.isnan(run.poses["red"][:, 0]).tolist() == [False, True, False]


@pytest.mark.parametrize(
    "text", [motive("ZYX", [1, 2, 3]), tracker("(Euler XYZ) ", "rad", [1, 2, 3])], ids=["motive", "tracker"]
)
def test_angles_of_another_order_are_refused(read, text):
    with pytest.raises(InputError, match="export them as Quaternion"):
        read(text)


def test_a_vendors_export_can_be_played_without_its_attitudes(read):
    (run,) = read(motive("Quaternion", [9, 9, 9, 9]), columns={"qw": None})
    assert run.poses["Q Drone"][0] == pytest.approx([-0.3, -0.1, 0.2])


def test_rostopic_output_is_timed_by_its_stamps_and_not_by_arrival(read):
    rows = [
        f"{arrived}000000,{stamp}000000,1,2" for arrived, stamp in [(1000, 990), (1020, 1000), (1021, 1010)]
    ]
    header = "%time,field.header.stamp,field.point.x,field.point.y"
    for spelling in (header, header.upper()):
        (run,) = read("\n".join([spelling, *rows]))
        assert run.times == pytest.approx([0, 0.01, 0.02])


def test_a_blank_in_the_row_of_units_leaves_the_headings_unit(read):
    (run,) = read("t [ms],x,y\n-,m,m\n0,1,2\n10,1,3\n")
    assert run.times == pytest.approx([0, 0.01])


def qualisys(key, names, headings, rows):
    lines = [["NO_OF_FRAMES", len(rows)], ["FREQUENCY", 200], [key, *names], [], headings, *rows]
    return "\n".join("\t".join(map(str, line)) for line in lines)


@pytest.mark.parametrize("timed", [False, True])
@pytest.mark.parametrize("headed", [False, True])
@pytest.mark.parametrize("kind", [[], ["Measured"]])
def test_qualisys_markers(read, timed, headed, kind):
    names = ["Disc 01", "Disc 02"]
    headings = ["Frame", "Time"] * timed + [f"{name} {axis}" for name in names for axis in "XYZ"]
    rows = [
        [n + 1, n / 200] * timed + [100.5 + n, 200, 30, *kind, -400 * (n != 1), 0, 0, *kind] for n in range(3)
    ]
    (run,) = read(qualisys("MARKER_NAMES", names, headings * headed, rows))
    assert run.times == pytest.approx([0, 0.005, 0.01])
    assert run.poses["Disc 01"][2] == pytest.approx([0.1025, 0.2, 0.03])
    assert run.poses["Disc 02"][:, 0] == pytest.approx([-0.4, math.nan, -0.4], nan_ok=True)


@pytest.mark.parametrize("turn", [TURN, *Rotation.random(8, rng=1), Rotation.from_euler("z", math.pi)])
def test_qualisys_rigid_bodies(read, turn):
    blue = [100, 200, 300, 0, 0, 0, 0.2, *turn.as_matrix().flatten("F")]
    rows = [[*blue, "", *blue], [*blue, "", *[0] * 16], [*blue, "", *blue]]
    (run,) = read(qualisys("BODY_NAMES", ["blue", "red"], ["X", "Y", "Z", "Roll"], rows))
    assert run.poses["blue"][0, :3] == pytest.approx([0.1, 0.2, 0.3])
    assert Rotation.from_quat(run.poses["blue"][0, 3:]).approx_equal(turn)
    assert np.isnan(run.poses["red"][:, 0]).tolist() == [False, True, False]


def test_the_summary_says_what_was_read_assumed_and_left_out(tmp_path):
    (path := tmp_path / "take.csv").write_text(
        "t_ms,blue_x,blue_y,q_red_w,q_red_x,q_red_y\n0,1,1,1,0,1\n10,1,1,1,0,1"
    )
    assert read_recording(FileSettings(path=path)).summary == (
        f"{path}: a plain table; bodies: blue; in m (assumed; otherwise set `units`); "
        "time from t_ms, 100 Hz; left out: q_red_w, q_red_x, q_red_y"
    )
