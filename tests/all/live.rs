//! Cameras, streams, opentrack and the window. FFmpeg's lavfi device stands in for a camera.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, UdpSocket};
use std::process::{Command, Stdio};
use std::time::Duration;

use ninelight::glam::DVec3;
use ninelight::track::Registration;
use ninelight::video::{Delivery, Fault, Input, Video};

use crate::clips::Studio;
use crate::command_line::{column, ended_with, ninelight, read, run, studio, write_points};
use crate::film::FilmFrame;
use crate::opentrack::{Listener, assert_near};

const TRACK: &str = "track --points points.csv --focal 400";

#[cfg(unix)]
#[test]
fn a_live_input_never_waits_and_gives_its_first_and_its_newest_frame() {
    let studio = Studio::new();
    let stream = fs::read(studio.ffmpeg("-f lavfi -i testsrc=r=25:d=8 -pix_fmt yuv420p", "clip.y4m")).unwrap();
    let pipe = studio.path("pipe");
    assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let input = Input::Path(pipe.clone());
    let writer = std::thread::spawn(move || fs::write(pipe, stream).unwrap());
    let video = Video::open_input(&input, Delivery::Live).unwrap();
    // The whole stream goes in before any frame is taken.
    writer.join().unwrap();
    let frames: Vec<_> = video.map(Result::unwrap).collect();
    assert!(frames.len() < 10, "{frames:?}");
    assert_eq!([frames[0].number, frames[frames.len() - 1].number], [1, 200]);
    assert!(frames.iter().all(|frame| (frame.timestamp - (frame.number - 1) as f64 / 25.0).abs() < 1e-9));
}

#[test]
fn a_camera_tells_its_mode_and_its_rows_outlast_it() {
    let camera = "camera:movie=frames/0.png,format=yuyv422,loop=19:1,setpts=N/25/TB,realtime --camera-driver lavfi";
    let studio = studio();
    let (_, message) = run(&studio, 1, &format!("{TRACK} {camera} -o out.csv"));
    assert!(message.contains("240x180 at 25 fps in yuyv422") && message.contains("unplugged"), "{message}");
    let rows = read(&studio, "out.csv");
    assert_eq!(column(&rows, "frame").last(), Some(&20.0));
    assert!(column(&rows, "success").iter().all(|&success| success == 1.0));
}

#[test]
fn a_live_file_counts_the_frames_that_it_drops() {
    let studio = studio();
    studio.ffmpeg("-loop 1 -framerate 1000 -i frames/0.png -frames:v 50 -pix_fmt yuv420p", "fast.y4m");
    let (rows, message) = run(&studio, 0, &format!("{TRACK} fast.y4m --live"));
    let frames = column(&rows, "frame");
    assert!(frames.is_sorted() && frames.last() == Some(&50.0));
    assert!(message.contains(&format!("dropped {}; latency", 50 - frames.len())), "{message}");
}

#[cfg(target_os = "linux")]
#[test]
fn a_wrong_camera_is_named_with_its_fault() {
    let studio = studio();
    for (status, arguments, cause) in [
        (1, "camera:./absent", "camera:./absent: there is no such camera"),
        (1, "camera:points.csv --camera-size 1280x720", "would not give 1280x720 at 30 fps"),
        (1, "camera --camera-driver nonesuch", "no camera driver"),
        (2, "clip.mkv --camera-rate 60", "need the input `camera`"),
        (2, "camera --refine", "twice"),
    ] {
        let (_, message) = run(&studio, status, &format!("{TRACK} {arguments}"));
        assert!(message.contains(cause), "{message}");
    }
    assert!(run(&studio, 1, "cameras --camera-driver lavfi").1.contains("gives no list"));
}

#[test]
fn a_url_is_opened_when_the_user_names_it_and_never_from_a_file() {
    let (studio, server) = (studio(), TcpListener::bind("127.0.0.1:0").unwrap());
    let address = server.local_addr().unwrap();
    let playlist = format!("#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nhttp://{address}/a.ts\n#EXT-X-ENDLIST\n");
    fs::write(studio.path("list.m3u8"), playlist).unwrap();
    run(&studio, 1, &format!("{TRACK} list.m3u8"));
    server.set_nonblocking(true).unwrap();
    assert!(server.accept().is_err());

    server.set_nonblocking(false).unwrap();
    let clip = fs::read(studio.path("clip.mkv")).unwrap();
    std::thread::spawn(move || server.accept().unwrap().0.write_all(&clip).unwrap());
    let (rows, message) = run(&studio, 0, &format!("{TRACK} tcp://me:secret@{address}"));
    assert_eq!(column(&rows, "success"), [1.0; 10]);
    assert!(message.contains(&format!("tcp://{address}: 240x180 at 25 fps in ffv1")), "{message}");
}

#[test]
fn a_udp_stream_that_is_silent_or_falls_silent_is_an_error() {
    let studio = Studio::new();
    let clip = fs::read(studio.ffmpeg("-f lavfi -i testsrc=s=64x48:d=10 -c:v mpeg2video -g 5", "clip.ts")).unwrap();
    let free = [(); 2].map(|()| UdpSocket::bind("127.0.0.1:0").unwrap()).map(|socket| socket.local_addr().unwrap());
    let open =
        |address| Video::open_input(&Input::named(format!("udp://{address}?localaddr=127.0.0.1")), Delivery::Live);
    let (sender, endings) = std::sync::mpsc::channel();
    let (opened, has_opened) = std::sync::mpsc::channel();
    for address in free {
        let (sender, opened) = (sender.clone(), opened.clone());
        std::thread::spawn(move || {
            let last = open(address).inspect(|_| opened.send(()).unwrap()).and_then(|video| video.last().unwrap());
            sender.send(last.unwrap_err().fault).unwrap();
        });
    }
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    for datagram in clip.chunks(7 * 188).cycle().take(20_000).take_while(|_| has_opened.try_recv().is_err()) {
        socket.send_to(datagram, free[1]).unwrap();
        std::thread::sleep(Duration::from_millis(1));
    }
    let faults = free.map(|_| endings.recv_timeout(Duration::from_secs(120)).expect("it hangs"));
    assert!(faults.iter().any(|fault| matches!(fault, Fault::Unreachable(_))), "{faults:?}");
    assert!(faults.iter().any(|fault| matches!(fault, Fault::Disconnected { frames: 1.., .. })), "{faults:?}");
}

#[test]
fn a_silent_rtp_stream_is_an_error() {
    let address = UdpSocket::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let (sender, ending) = std::sync::mpsc::channel();
    let input = Input::named(format!("rtp://{address}?localaddr=127.0.0.1"));
    std::thread::spawn(move || sender.send(Video::open_input(&input, Delivery::Live).err().unwrap().fault).unwrap());
    let fault = ending.recv_timeout(Duration::from_secs(120)).expect("it hangs");
    assert!(matches!(&fault, Fault::Unreachable(cause) if cause.contains("timed out")), "{fault:?}");
}

#[test]
fn opentrack_gets_each_axis_with_its_sign() {
    let (studio, listener) = (studio(), Listener::new());
    let start = FilmFrame::turned(DVec3::ZERO);
    let Registration::Manual(points) = start.registration() else { unreachable!() };
    write_points(&studio, points);
    let (shift, turn) = (25.0, 8_f64.to_radians());
    // Right, up and away; then turning to the picture's left, looking up, and tilting clockwise.
    let shifts = [DVec3::X, DVec3::NEG_Y, DVec3::Z].map(|axis| (axis * shift, DVec3::ZERO, 2.5));
    let turns = [DVec3::Y, DVec3::NEG_X, DVec3::Z].map(|axis| (DVec3::ZERO, axis * turn, 8.0));
    for (axis, (shift, turn, amount)) in shifts.into_iter().chain(turns).enumerate() {
        for sign in [1.0, -1.0] {
            for index in 0..10 {
                let share = sign * f64::from(index) / 9.0;
                let pose = start.pose.moved(shift * share, turn * share, DVec3::ZERO);
                let picture = FilmFrame { pose, ..start }.picture();
                picture.save(studio.path(format!("frames/{index}.png"))).unwrap();
            }
            let address = listener.0.local_addr().unwrap();
            run(&studio, 0, &format!("track frames --points points.csv --fx 300 --recentre --opentrack {address}"));
            let packets: Vec<_> = (0..10).map(|_| listener.next()).collect();
            assert_near(packets[9], std::array::from_fn(|index| if index == axis { sign * amount } else { 0.0 }), 1.5);
        }
    }
}

#[cfg(target_os = "linux")]
#[test]
fn the_window_needs_a_display_shows_the_views_and_obeys_its_keys() {
    /// Ends a process when the test does, however it ends.
    struct Running(std::process::Child);
    impl Drop for Running {
        fn drop(&mut self) {
            _ = Command::new("sh").args(["-c", &format!("kill {}", self.0.id())]).status();
            _ = self.0.wait();
        }
    }

    let (studio, listener) = (studio(), Listener::new());
    let headless = ninelight(&studio, &format!("{TRACK} clip.mkv --show")).env_remove("DISPLAY").output().unwrap();
    assert!(ended_with(1, headless).1.contains("needs a display"));

    let mut command = Command::new("Xvfb");
    command.args("-displayfd 1 -nolisten tcp -noreset -screen 0 640x480x24".split(' ')).stdout(Stdio::piped());
    let mut server = Running(command.spawn().expect("the tests need Xvfb"));
    let display = format!(":{}", BufReader::new(server.0.stdout.take().unwrap()).lines().next().unwrap().unwrap());
    let camera = "camera:movie=frames/0.png,loop=9999:1,setpts=N/25/TB,realtime --camera-driver lavfi";
    let arguments = format!("{TRACK} {camera} --show -o out.csv --opentrack {}", listener.0.local_addr().unwrap());
    let mut child = ninelight(&studio, &arguments).env("DISPLAY", &display).spawn().unwrap();
    let press = |key: &str| {
        let keys = ["mousemove", "320", "240", "key", key];
        assert!(Command::new("xdotool").args(keys).env("DISPLAY", &display).status().expect("xdotool").success());
    };
    let shows = |key: &str, wanted: &dyn Fn([u8; 3]) -> bool| {
        (0..40).any(|_| {
            press(key);
            let shot = studio.ffmpeg(&format!("-y -f x11grab -draw_mouse 0 -i {display} -frames:v 1"), "shot.png");
            std::thread::sleep(Duration::from_millis(100));
            image::open(shot).unwrap().into_rgb8().pixels().filter(|pixel| wanted(pixel.0)).count() > 100
        })
    };
    assert!(shows("1", &|colour| colour == [70, 220, 110]), "the head's green axis");
    assert!(shows("2", &|[r, g, b]| r.abs_diff(128) < 9 && g.abs_diff(128) < 9 && b > 250), "normals that face us");
    assert!(listener.next()[2] > 40.0);
    let recentred = |_| {
        press("r");
        (0..50).any(|_| listener.next()[2].abs() < 1.0)
    };
    assert!((0..40).any(recentred));
    while child.try_wait().unwrap().is_none() {
        press("q");
    }
    ended_with(0, child.wait_with_output().unwrap());
    assert!(column(&read(&studio, "out.csv"), "success").len() > 1);
}
