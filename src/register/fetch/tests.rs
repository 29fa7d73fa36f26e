//! Fetches two tiny files from a loopback server, and from a script that stands in for Python.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::sync::mpsc::{self, Receiver};
use std::thread;

use super::*;

const CONTENTS: [&[u8]; 2] = [b"a", b"abc"];
const TINY: [NetworkFile; 2] = [
    NetworkFile { sha256: "ca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb", ..FILES[0] },
    NetworkFile { sha256: "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad", ..FILES[1] },
];

/// A server that answers with `status` and one body for each file. Returns its address and the requests it gets.
fn serve(status: u16, bodies: [&'static [u8]; 2]) -> (Option<String>, Receiver<String>) {
    serve_by_request(move |_| status, bodies)
}

fn serve_by_request(
    status: impl Fn(&str) -> u16 + Send + 'static,
    bodies: [&'static [u8]; 2],
) -> (Option<String>, Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, (sender, requests)) = (format!("http://{}", listener.local_addr().unwrap()), mpsc::channel());
    thread::spawn(move || {
        for mut stream in listener.incoming().map(Result::unwrap) {
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let body = bodies[usize::from(head[0].contains(TINY[1].name))];
            let status = status(&head[0]);
            sender.send(head[0].clone()).ok();
            let head = format!("HTTP/1.1 {status} -\r\nConnection: close\r\nContent-Length: {}\r\n\r\n", body.len());
            stream.write_all(&[head.as_bytes(), body].concat()).unwrap();
        }
    });
    (Some(address), requests)
}

fn store_in(scratch: &tempfile::TempDir, address: Option<String>) -> NetworkStore {
    NetworkStore { folder: scratch.path().join("cache"), address, pythons: Vec::new() }
}

fn get(store: &NetworkStore) -> Result<[Vec<u8>; 2], RegisterError> {
    store.load_or_fetch(TINY, &mut |_| {})
}

#[test]
fn files_are_downloaded_once_and_again_when_damaged() {
    let (scratch, (address, requests)) = (tempfile::tempdir().unwrap(), serve(200, CONTENTS));
    let (store, mut reports) = (store_in(&scratch, address), Vec::new());
    assert_eq!(store.load_or_fetch(TINY, &mut |report| reports.push(report)).unwrap(), CONTENTS);
    assert_eq!(reports.last(), Some(&FetchProgress::Download { file: TINY[1].name, received: 3, total: Some(3) }));
    let request = "GET /tasks/testdata/vision/face_landmark.tflite?generation=1782184659286057 HTTP/1.1";
    assert_eq!(requests.try_iter().last().unwrap(), request);

    assert_eq!(get(&store).unwrap(), CONTENTS);
    assert_eq!(requests.try_iter().count(), 0);

    let cached = store.folder.join(TINY[1].name);
    fs::write(&cached, "ab").unwrap();
    assert_eq!(get(&store).unwrap(), CONTENTS);
    assert_eq!(fs::read(cached).unwrap(), CONTENTS[1]);
}

#[test]
fn a_packed_network_is_unpacked_from_the_address_or_the_folder() {
    // "abc", through bzip2.
    const PACKED: &[u8] = b"\x42\x5a\x68\x39\x31\x41\x59\x26\x53\x59\x64\x8c\xbb\x73\x00\x00\x00\x01\
        \x00\x38\x00\x20\x00\x21\x98\x19\x84\x61\x77\x24\x53\x85\x09\x06\x48\xcb\xb7\x30";
    let packed = NetworkFile {
        name: "abc.bz2",
        sha256: "3a4ed82edd21b7c3addc54039dbbc5609b9b1f67fa727eccf7517cad322f6d41",
        ..TINY[1]
    };
    let (scratch, (address, requests)) = (tempfile::tempdir().unwrap(), serve(200, [PACKED; 2]));
    let get = |store: &NetworkStore| store.load_or_unpack(TINY[1], packed, &mut |_| {});
    let (online, offline) = (store_in(&scratch, address), store_in(&scratch, None));
    assert!(get(&offline).is_err() && get(&store_in(&scratch, serve(200, CONTENTS).0)).is_err());
    assert_eq!([get(&online).unwrap(), get(&online).unwrap()], [CONTENTS[1]; 2]);
    assert_eq!(Vec::from_iter(requests.try_iter()), ["GET /abc.bz2 HTTP/1.1"]);

    fs::remove_file(offline.folder.join(TINY[1].name)).unwrap();
    fs::write(offline.folder.join(packed.name), PACKED).unwrap();
    assert_eq!(get(&offline).unwrap(), CONTENTS[1]);
}

#[test]
fn the_former_place_is_tried_when_the_present_one_fails() {
    let (address, requests) = serve_by_request(|request| if request.contains(VISION) { 404 } else { 200 }, CONTENTS);
    assert_eq!(get(&store_in(&tempfile::tempdir().unwrap(), address)).unwrap(), CONTENTS);
    assert_eq!(requests.try_iter().last().unwrap(), "GET /face_landmark.tflite?generation=1676316347980492 HTTP/1.1");
}

/// The certificates are named by an environment variable, so the test runs itself again as the client.
#[cfg(target_os = "linux")]
#[test]
fn the_systems_certificates_are_trusted_and_no_others() {
    const SERVER: &str = "NINELIGHT_TEST_SERVER";
    let scratch = tempfile::tempdir().unwrap();
    if let Ok(address) = std::env::var(SERVER) {
        return assert_eq!(get(&store_in(&scratch, Some(address))).unwrap(), CONTENTS);
    }
    fs::create_dir_all(scratch.path().join(VISION)).unwrap();
    for (file, bytes) in TINY.iter().zip(CONTENTS) {
        fs::write(scratch.path().join(format!("{VISION}{}?generation={}", file.name, file.places[0].1)), bytes)
            .unwrap();
    }
    let openssl = |arguments: &str| {
        let mut command = Command::new("openssl");
        command.args(arguments.split_whitespace()).current_dir(&scratch).stdout(Stdio::piped()).stderr(Stdio::null());
        command.spawn().expect("the tests need the openssl program")
    };
    let certify = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -keyout key.pem -out cert.pem \
        -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    assert!(openssl(certify).wait().unwrap().success());
    let mut server = openssl("s_server -WWW -accept 127.0.0.1:0 -key key.pem -cert cert.pem");
    let mut lines = BufReader::new(server.stdout.take().unwrap()).lines().map(Result::unwrap);
    let address = lines.find_map(|line| Some(format!("https://{}", line.strip_prefix("ACCEPT ")?))).unwrap();

    let untrusted = get(&store_in(&scratch, Some(address.clone())));
    let mut client = Command::new(std::env::current_exe().unwrap());
    client.arg("the_systems_certificates").env(SERVER, address).env("SSL_CERT_FILE", scratch.path().join("cert.pem"));
    let report = String::from_utf8(client.output().unwrap().stdout).unwrap();
    server.kill().and_then(|()| server.wait()).unwrap();
    assert!(report.contains("ok. 1 passed"), "{report}");
    assert!(untrusted.unwrap_err().to_string().contains("certificate"));
}

#[test]
fn simultaneous_fetches_all_succeed_and_leave_only_the_two_files() {
    let scratch = tempfile::tempdir().unwrap();
    let store = store_in(&scratch, serve(200, CONTENTS).0);
    thread::scope(|scope| {
        for _ in 0..6 {
            scope.spawn(|| assert_eq!(get(&store).unwrap(), CONTENTS));
        }
    });
    assert_eq!(fs::read_dir(&store.folder).unwrap().count(), 2);
}

#[test]
fn a_bad_download_is_explained_and_not_kept() {
    for (status, bodies, cause) in [(200, [CONTENTS[0], b"<html>"], "wrong checksum"), (404, CONTENTS, "404")] {
        let scratch = tempfile::tempdir().unwrap();
        let store = store_in(&scratch, serve(status, bodies).0);
        let message = get(&store).unwrap_err().to_string();
        assert!(message.contains(cause) && message.contains(NetworkSource::VARIABLE), "{message}");
        assert!(!store.folder.exists());
    }
}

#[cfg(unix)]
#[test]
fn pip_takes_over_when_the_address_fails() {
    use std::os::unix::fs::PermissionsExt;

    let scratch = tempfile::tempdir().unwrap();
    let [wheel, python, absent] = ["mediapipe.whl", "python", "absent"].map(|name| scratch.path().join(name));
    // The last argument is pip's destination.
    fs::write(&python, format!("#!/bin/sh\nfor last; do :; done\ncp '{}' \"$last\"\n", wheel.display())).unwrap();
    fs::set_permissions(&python, fs::Permissions::from_mode(0o755)).unwrap();
    let store = NetworkStore { pythons: vec![absent, python], ..store_in(&scratch, serve(503, CONTENTS).0) };
    let message = get(&store).unwrap_err().to_string();
    assert!(["503", "absent -m pip", "mediapipe.whl"].iter().all(|cause| message.contains(cause)), "{message}");

    let mut archive = zip::ZipWriter::new(File::create(wheel).unwrap());
    for (file, bytes) in TINY.iter().zip(CONTENTS) {
        let name = format!("mediapipe/modules/{}/{}", file.module, file.name);
        archive.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap();
    assert_eq!(get(&store).unwrap(), CONTENTS);
}

#[test]
fn a_folder_of_the_users_own_is_checked_and_never_changed() {
    let scratch = tempfile::tempdir().unwrap();
    let store = NetworkStore::new(&scratch.path().to_str().unwrap().parse().unwrap()).unwrap();
    assert!(matches!(get(&store), Err(RegisterError::File { action: "read", .. })));
    TINY.iter().for_each(|file| fs::write(scratch.path().join(file.name), CONTENTS[0]).unwrap());
    assert!(matches!(get(&store), Err(RegisterError::WrongFile { path, .. }) if path.ends_with(TINY[1].name)));
    fs::write(scratch.path().join(TINY[1].name), CONTENTS[1]).unwrap();
    assert_eq!(get(&store).unwrap(), CONTENTS);
}

#[test]
fn each_source_uses_only_its_own_routes() {
    for (name, address, pip) in [("auto", true, true), ("Google", true, false), ("PIP", false, true)] {
        let store = NetworkStore::new(&name.parse().unwrap()).unwrap();
        assert_eq!((store.address.is_some(), !store.pythons.is_empty()), (address, pip), "{name}");
    }
    assert!(matches!("pipp".parse::<NetworkSource>(), Err(RegisterError::UnknownSource(_))));
}
