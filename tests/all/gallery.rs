//! Galleries and their files.

use std::fs;

use ninelight::face::Face;
use ninelight::gallery::{Gallery, GalleryError, Model, Person};
use ninelight::glam::{DVec3, UVec2, Vec3};
use tempfile::TempDir;

/// Never make this file again: it stands for those that users have.
const VERSION_1: &[u8] = include_bytes!("../data/version-1.face");

/// The generic shape in one colour.
pub fn person(colour: [f32; 3]) -> Person {
    let face = Face { mesh: Face::generic().mesh.clone(), albedo: image::Rgb32FImage::from_pixel(2, 2, colour.into()) };
    Model { landmarks: face.mesh.positions.clone(), face }.into()
}

fn holding(bytes: &[u8]) -> (TempDir, Gallery) {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("Ada.face"), bytes).unwrap();
    let gallery = Gallery::open(&folder).unwrap();
    (folder, gallery)
}

/// The version 1 file with its body changed, and a checksum that fits.
fn edited(change: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    let mut bytes = VERSION_1[..VERSION_1.len() - 4].to_vec();
    change(&mut bytes);
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    bytes
}

#[test]
fn a_version_1_file_opens() {
    let (_folder, gallery) = holding(VERSION_1);
    let person = gallery.entry("Ada").unwrap().person().unwrap();
    let Model { face: Face { mesh, albedo }, landmarks } = &person.model;
    assert_eq!((mesh.positions.len(), mesh.triangles.len(), albedo.dimensions()), (468, 898, (16, 16)));
    assert_eq!((landmarks, person.is_scan), (&mesh.positions, false));
    assert_eq!(mesh.positions[4].to_array(), [0.0, 33.383, -38.607]);
    // All texels take the same gains, which give the skin the tone in the view.
    let stored = |x: usize, y: usize| {
        let start = VERSION_1.windows(4).position(|tag| tag == b"ALBD").unwrap() + 16 + 6 * (16 * y + x);
        Vec3::from(bytemuck::pod_read_unaligned::<[u16; 3]>(&VERSION_1[start..start + 6]).map(f32::from))
    };
    assert_eq!(stored(3, 9).to_array(), [11994.0, 7615.0, 5688.0]);
    let gains = Vec3::from(albedo.get_pixel(3, 9).0) / stored(3, 9);
    for (x, y, texel) in albedo.enumerate_pixels() {
        assert!(Vec3::from(texel.0).abs_diff_eq(gains * stored(x as usize, y as usize), 2e-4));
    }
    let ([view], [crop]) = (&person.views[..], &person.crops[..]) else { panic!("one view and one crop") };
    assert_eq!((view.scene.camera.size, view.scene.camera.focal.x, view.quality), (UVec2::new(32, 40), 100.0, 0.75));
    assert!(view.scene.pose.angles().abs_diff_eq(DVec3::new(0.1, 0.2, 0.3), 1e-9));
    assert_eq!((view.scene.pose.translation.z, view.scene.light.0[2], crop.dimensions()), (500.0, -0.25, (16, 18)));
}

#[test]
fn rewriting_keeps_everything_even_sections_from_later_releases() {
    let bytes = edited(|bytes| bytes.extend(b"NEXT\x03\0\0\0abc"));
    let (_folder, gallery) = holding(&bytes);
    let person = gallery.entry("Ada").unwrap().person().unwrap();
    gallery.insert("Copy", &person).unwrap();
    assert_eq!(gallery.entry("Copy").unwrap().person().unwrap(), person);
    assert!(fs::read(gallery.entry("Copy").unwrap().path()).unwrap().windows(11).any(|w| w == b"NEXT\x03\0\0\0abc"));
}

#[test]
fn damaged_and_newer_files_are_named() {
    let mut flipped = VERSION_1.to_vec();
    flipped[5000] ^= 1;
    let cut = [0, 5, 10, 13, 9000].map(|length| (VERSION_1[..length].to_vec(), "damaged"));
    let others = [
        (flipped, "checksum"),
        (edited(|bytes| bytes[8] = 2), "newer"),
        (edited(|bytes| bytes[20..24].fill(0xff)), "cut short"),
        (edited(|bytes| bytes[28..32].fill(0xff)), "finite"),
    ];
    for (bytes, cause) in cut.into_iter().chain(others) {
        let (_folder, gallery) = holding(&bytes);
        let message = gallery.entry("Ada").unwrap().person().unwrap_err().to_string();
        assert!(message.contains("Ada.face") && message.contains(cause), "{message}");
        gallery.remove("Ada").unwrap();
    }
}

#[test]
fn names_stay_names() {
    let root = TempDir::new().unwrap();
    let gallery = Gallery::create(root.path().join("people")).unwrap();
    let mut names =
        ["../up", "/etc/x", "Zoë O'Neil", "李", "..", ".lock", "a%2Fb", "a/b", "CON", "-o", "J. Jr.", "x.face"];
    names.iter().for_each(|name| gallery.insert(name, &person([0.5; 3])).unwrap());
    names.sort();
    assert_eq!(gallery.entries().unwrap().iter().map(|entry| entry.name()).collect::<Vec<_>>(), names);
    assert_eq!(fs::read_dir(&root).unwrap().count(), 1);
    for name in ["", " ", "two\nlines", &"x".repeat(201)] {
        assert!(matches!(gallery.insert(name, &person([0.5; 3])), Err(GalleryError::Name(_))));
    }
}

const SPELLINGS: [&str; 2] = ["Jos\u{e9}", "Jose\u{301}"];

#[test]
fn an_accent_is_the_same_however_it_is_typed() {
    for [first, second] in [SPELLINGS, [SPELLINGS[1], SPELLINGS[0]]] {
        let (folder, gallery) = holding(VERSION_1);
        gallery.insert(first, &person([0.5; 3])).unwrap();
        assert!(matches!(gallery.insert(second, &person([0.5; 3])), Err(GalleryError::AlreadyEnrolled(_))));
        gallery.remove(second).unwrap();
        fs::rename(folder.path().join("Ada.face"), folder.path().join(format!("{first}.face"))).unwrap();
        gallery.update(second, |earlier| earlier.unwrap().person()).unwrap();
        assert_eq!(gallery.entries().unwrap().len(), 1);
    }
}

/// The file systems of macOS cannot hold both.
#[cfg(not(target_os = "macos"))]
#[test]
fn a_gallery_that_holds_two_spellings_keeps_two_people() {
    for removed in [0, 1] {
        let (folder, gallery) = holding(VERSION_1);
        gallery.insert("Bob", &person([0.5; 3])).unwrap();
        let people = ["Ada", "Bob"].map(|name| gallery.entry(name).unwrap().person().unwrap());
        let names = SPELLINGS.map(|name| format!("{name} {name}"));
        for (old, new) in ["Ada.face", "Bob.face"].iter().zip(&names) {
            fs::rename(folder.path().join(old), folder.path().join(format!("{new}.face"))).unwrap();
        }
        assert_eq!(names.each_ref().map(|name| gallery.entry(name).unwrap().person().unwrap()), people);
        assert!(matches!(gallery.remove(&SPELLINGS.join(" ")), Err(GalleryError::Ambiguous(_))));
        gallery.remove(&names[removed]).unwrap();
        let left: Vec<_> = gallery.entries().unwrap().iter().map(|entry| entry.person().unwrap()).collect();
        assert_eq!(left, [people[1 - removed].clone()]);
    }
}

#[cfg(unix)]
#[test]
fn faces_are_private() {
    use std::os::unix::fs::PermissionsExt;
    let root = TempDir::new().unwrap();
    let gallery = Gallery::create(root.path().join("people")).unwrap();
    gallery.insert("Ada", &person([0.5; 3])).unwrap();
    for path in [&root.path().join("people"), gallery.entry("Ada").unwrap().path()] {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0);
    }
}

#[test]
fn writers_at_once_lose_nothing() {
    let (_folder, gallery) = holding(VERSION_1);
    let add_crop = || {
        gallery.update("Ada", |earlier| {
            let mut person = earlier.unwrap().person()?;
            person.crops.push(person.crops[0].clone());
            Ok::<_, GalleryError>(person)
        })
    };
    let inserted = std::thread::scope(|scope| {
        let writers = [(); 6].map(|()| scope.spawn(|| add_crop().map(|_| gallery.insert("Bob", &person([0.5; 3])))));
        writers.into_iter().flat_map(|writer| writer.join().unwrap().unwrap()).count()
    });
    assert_eq!((inserted, gallery.entry("Ada").unwrap().person().unwrap().crops.len()), (1, 7));
}
