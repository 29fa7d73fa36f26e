//! Photographs as phones write them: HEIC and AVIF, colour profiles, and the lens in their metadata.

use std::fs;
use std::io::Cursor;
use std::path::Path;

use exif::{Field, In, Tag, Value};
use image::codecs::{jpeg::JpegEncoder, png::PngEncoder, tiff::TiffEncoder, webp::WebPEncoder};
use image::{DynamicImage, ImageEncoder, Pixel, Rgb, RgbImage};
use moxcms::ColorProfile;
use ninelight::Lens;
use ninelight::video::{Fault, Video};

use crate::clips::Studio;

/// A colour in Display P3, and the same colour in sRGB by the matrix of CSS Color 4.
const P3: [u8; 3] = [200, 100, 60];
const P3_IN_SRGB: [u8; 3] = [215, 93, 46];
/// The colours of the tiles of a 2×2 grid, row by row.
const TILES: [[u8; 3]; 4] = [P3, [20, 20, 20], [128, 128, 128], [230, 230, 230]];

fn picture(path: &Path) -> RgbImage {
    Video::open(path).unwrap().next().unwrap().unwrap().picture().to_rgb()
}

fn focal_length(path: &Path) -> Option<f64> {
    Video::open(path).unwrap().focal_length().map(f64::round)
}

#[track_caller]
fn assert_colour(seen: &Rgb<u8>, wanted: [u8; 3]) {
    assert!(seen.0.iter().zip(wanted).all(|(seen, wanted)| seen.abs_diff(wanted) <= 3), "{seen:?} for {wanted:?}");
}

fn exif(fields: &[(Tag, Value)]) -> Vec<u8> {
    let fields: Vec<_> =
        fields.iter().cloned().map(|(tag, value)| Field { tag, ifd_num: In::PRIMARY, value }).collect();
    let (mut writer, mut bytes) = (exif::experimental::Writer::new(), Cursor::new(Vec::new()));
    fields.iter().for_each(|field| writer.push_field(field));
    writer.write(&mut bytes, false).unwrap();
    bytes.into_inner()
}

fn short(tag: Tag, value: u16) -> (Tag, Value) {
    (tag, Value::Short(vec![value]))
}

/// Writes the format of the path's extension.
fn save(path: &Path, image: impl Into<DynamicImage>, profile: Option<&ColorProfile>, fields: &[(Tag, Value)]) {
    fn write(image: DynamicImage, mut encoder: impl ImageEncoder, icc: Option<Vec<u8>>, fields: &[(Tag, Value)]) {
        icc.into_iter().for_each(|icc| encoder.set_icc_profile(icc).unwrap());
        if !fields.is_empty() {
            encoder.set_exif_metadata(exif(fields)).unwrap();
        }
        image.write_with_encoder(encoder).unwrap();
    }
    let (image, file) = (image.into(), fs::File::create(path).unwrap());
    let icc = profile.map(|profile| profile.encode().unwrap());
    match path.extension().unwrap().to_str().unwrap() {
        "jpg" => write(image, JpegEncoder::new_with_quality(file, 100), icc, fields),
        "png" => write(image, PngEncoder::new(file), icc, fields),
        "webp" => write(image, WebPEncoder::new_lossless(file), icc, fields),
        _ => write(image, TiffEncoder::new(file), icc, fields),
    }
}

fn boxed(kind: &[u8; 4], parts: &[&[u8]]) -> Vec<u8> {
    let content = parts.concat();
    [&(content.len() as u32 + 8).to_be_bytes()[..], kind, &content].concat()
}

/// The place of the first box of this kind.
fn find_box(file: &[u8], kind: &[u8; 4]) -> std::ops::Range<usize> {
    let start = file.windows(4).position(|bytes| bytes == kind).unwrap() - 4;
    start..start + u32::from_be_bytes(*file[start..].first_chunk().unwrap()) as usize
}

fn nclx(primaries: u8, transfer: u8) -> Vec<u8> {
    boxed(b"colr", &[b"nclx", &[0, primaries, 0, transfer, 0, 6, 0x80]])
}

/// `TILES`, each coded as a video of one frame of 96×64.
struct Grid {
    is_avif: bool,
    bits: u8,
    videos: [Vec<u8>; 4],
}

impl Grid {
    fn new(studio: &Studio, is_avif: bool, bits: u8) -> Self {
        let codec = if is_avif { "libaom-av1 -cpu-used 8" } else { "libx265 -x265-params log-level=none" };
        let format = if bits == 8 { "yuv420p" } else { "yuv420p10le" };
        let videos = TILES.map(|colour| {
            RgbImage::from_pixel(96, 64, Rgb(colour)).save(studio.path("tile.png")).unwrap();
            let convert = format!("-vf scale=out_range=pc:flags=accurate_rnd -color_range pc -pix_fmt {format}");
            fs::read(studio.ffmpeg(&format!("-y -i tile.png {convert} -c:v {codec} -crf 4"), "tile.mp4")).unwrap()
        });
        Self { is_avif, bits, videos }
    }

    /// A photograph of 160×120, with `colour` on every image and the `transforms` in order. As in those of iOS 18, its
    /// EXIF also describes a gain map of a kind that older readers do not know.
    fn file(&self, colour: &[u8], transforms: &[Vec<u8>]) -> Vec<u8> {
        let (brand, coding, configuration) =
            if self.is_avif { (b"avif", b"av01", b"av1C") } else { (b"heic", b"hvc1", b"hvcC") };
        let lens = exif(&[short(Tag::Orientation, 6), short(Tag::FocalLengthIn35mmFilm, 52)]);
        let mut items: Vec<_> =
            self.videos.iter().map(|video| (coding, video[find_box(video, b"mdat")][8..].to_vec())).collect();
        items.extend([
            (b"grid", vec![0, 0, 1, 1, 0, 160, 0, 120]),
            (b"Exif", [&[0, 0, 0, 6], &b"Exif\0\0"[..], &lens].concat()),
        ]);
        items.push((b"tmap", vec![0]));

        let size = |width: u32, height: u32| boxed(b"ispe", &[&[0; 4], &width.to_be_bytes(), &height.to_be_bytes()]);
        let depth = boxed(b"pixi", &[&[0, 0, 0, 0, 3], &[self.bits; 3]]);
        let configuration = &self.videos[0][find_box(&self.videos[0], configuration)];
        let properties =
            boxed(b"ipco", &[configuration, &size(96, 64), colour, &depth, &size(160, 120), &transforms.concat()]);
        let mut links: Vec<u8> = (1..=4).flat_map(|tile| [0, tile, 4, 0x81, 2, 3, 4]).collect();
        links.extend([0, 5, 3 + transforms.len() as u8, 3, 4, 5].into_iter().chain((0x86..).take(transforms.len())));
        let references =
            [boxed(b"dimg", &[&[0, 5, 0, 4, 0, 1, 0, 2, 0, 3, 0, 4]]), boxed(b"cdsc", &[&[0, 6, 0, 2, 0, 5, 0, 7]])];

        let head = boxed(b"ftyp", &[brand, &[0; 4], b"mif1", brand, b"miaf"]);
        let (mut data, mut places, mut entries) = (Vec::new(), Vec::new(), Vec::new());
        for (id, (kind, bytes)) in (1..).zip(&items) {
            let [start, length] =
                [head.len() + 8 + data.len(), bytes.len()].map(|number| (number as u32).to_be_bytes());
            places.extend([&[0, id, 0, 0, 0, 1], &start[..], &length].concat());
            entries.extend(boxed(b"infe", &[&[2, 0, 0, u8::from(id != 5), 0, id, 0, 0], *kind, &[0]]));
            data.extend(bytes);
        }
        let meta = [
            boxed(b"hdlr", &[&[0; 8], b"pict", &[0; 13]]),
            boxed(b"pitm", &[&[0, 0, 0, 0, 0, 5]]),
            boxed(b"iloc", &[&[0, 0, 0, 0, 0x44, 0, 0, 7], &places]),
            boxed(b"iinf", &[&[0, 0, 0, 0, 0, 7], &entries]),
            boxed(b"iref", &[&[0; 4], &references.concat()]),
            boxed(b"iprp", &[&properties, &boxed(b"ipma", &[&[0, 0, 0, 0, 0, 0, 0, 5], &links])]),
        ];
        [head, boxed(b"mdat", &[&data]), boxed(b"meta", &[&[0; 4], &meta.concat()])].concat()
    }
}

#[test]
fn tiled_heic_and_avif_are_joined_turned_mirrored_and_converted_to_srgb() {
    let studio = Studio::new();
    let path = studio.path("photograph");
    let icc = boxed(b"colr", &[b"prof", &ColorProfile::new_display_p3().encode().unwrap()]);
    // Three quarter turns anticlockwise; left for right; top for bottom.
    let (turn, flip_x, flip_y) = (boxed(b"irot", &[&[3]]), boxed(b"imir", &[&[1]]), boxed(b"imir", &[&[0]]));
    for (is_avif, bits) in [(false, 8), (true, 8), (false, 10), (true, 10)] {
        let grid = Grid::new(&studio, is_avif, bits);
        for (colour, transforms, size, corners, first) in [
            (nclx(1, 13), vec![], (160, 120), [0, 1, 2, 3], P3),
            (icc.clone(), vec![turn.clone()], (120, 160), [2, 0, 3, 1], P3_IN_SRGB),
            (nclx(12, 13), vec![turn.clone(), flip_x.clone()], (120, 160), [0, 2, 1, 3], P3_IN_SRGB),
            (nclx(2, 2), vec![flip_y.clone()], (160, 120), [2, 3, 0, 1], P3),
        ] {
            // Older versions of libheif refuse to mirror more than 8 bits.
            if bits > 8 && transforms.iter().any(|transform| transform[4..8] == *b"imir") {
                continue;
            }
            println!("AVIF {is_avif}, {bits} bits, {corners:?}");
            fs::write(&path, grid.file(&colour, &transforms)).unwrap();
            let seen = picture(&path);
            assert_eq!((seen.dimensions(), focal_length(&path)), (size, Some(240.0)));
            for (tile, (x, y)) in
                corners.into_iter().zip([(8, 8), (size.0 - 8, 8), (8, size.1 - 8), (size.0 - 8, size.1 - 8)])
            {
                assert_colour(&seen[(x, y)], if tile == 0 { first } else { TILES[tile] });
            }
        }
    }
}

#[test]
fn an_hdr_photograph_is_brought_to_standard_range() {
    let studio = Studio::new();
    fs::write(studio.path("hdr.hif"), Grid::new(&studio, false, 10).file(&nclx(9, 16), &[])).unwrap();
    // A PQ signal of 128/255 is 94 cd/m², or 0.46 of diffuse white.
    assert_colour(&picture(&studio.path("hdr.hif"))[(8, 112)].to_luma().to_rgb(), [181; 3]);
}

#[test]
fn a_folder_reads_phone_photographs_and_reports_every_picture_that_it_cannot_read() {
    let studio = Studio::new();
    let [heic, avif] = [false, true].map(|is_avif| Grid::new(&studio, is_avif, 8).file(&nclx(1, 13), &[]));
    let folder = studio.path("folder");
    fs::create_dir(&folder).unwrap();
    let mut raw = Cursor::new(Vec::new());
    RgbImage::new(16, 12).write_to(&mut raw, image::ImageFormat::Tiff).unwrap();
    let unreadable =
        [("3.heic", &heic[..heic.len() / 2]), ("4.DNG", raw.get_ref()), ("5", b"\xff\x0a"), ("6.exr", b"?")];
    for (name, bytes) in [("1.HEIC", &heic[..]), ("2", &avif), ("1.AAE", b"<?xml")].into_iter().chain(unreadable) {
        fs::write(folder.join(name), bytes).unwrap();
    }
    let mut results: Vec<_> = Video::open(&folder).unwrap().collect();
    let error = results.pop().unwrap().unwrap_err();
    assert_eq!(results.into_iter().map(|frame| frame.unwrap().number).collect::<Vec<_>>(), [1, 2]);
    assert!(
        matches!(&error.fault, Fault::Damaged { cause, .. } if cause.contains("3.heic") && cause.contains("4 images"))
    );
}

#[test]
fn a_damaged_heic_is_an_error_or_a_picture() {
    let (studio, mut random) = (Studio::new(), fastrand::Rng::with_seed(3));
    let whole = Grid::new(&studio, false, 8).file(&nclx(1, 13), &[]);
    for _ in 0..100 {
        let mut bytes = whole.clone();
        bytes[random.usize(find_box(&whole, b"iref"))] = random.u8(..);
        bytes.truncate(if random.bool() { random.usize(16..whole.len()) } else { whole.len() });
        fs::write(studio.path("damaged.heic"), bytes).unwrap();
        let result = Video::open(studio.path("damaged.heic")).unwrap().next().unwrap();
        let result = result.map_err(|error| error.fault);
        assert!(matches!(result, Ok(_) | Err(Fault::Unreadable(_))), "{result:?}");
    }
}

#[test]
fn a_colour_profile_is_applied_in_every_format_and_srgb_is_left_alone() {
    let (studio, flat) = (Studio::new(), RgbImage::from_pixel(16, 16, Rgb(P3)));
    let p3 = ColorProfile::new_display_p3();
    for name in ["p3.jpg", "p3.png", "p3.webp", "p3.tiff"] {
        save(&studio.path(name), flat.clone(), Some(&p3), &[]);
        assert_colour(&picture(&studio.path(name))[(8, 8)], P3_IN_SRGB);
    }
    let path = studio.path("other.png");
    save(&path, DynamicImage::from(flat).into_rgba16(), Some(&p3), &[]);
    assert_colour(&picture(&path)[(8, 8)], P3_IN_SRGB);
    save(&path, image::GrayImage::from_pixel(4, 4, [55].into()), Some(&ColorProfile::new_gray_with_gamma(1.0)), &[]);
    assert_colour(&picture(&path)[(0, 0)], [128; 3]);
    let ramp = RgbImage::from_fn(256, 256, |x, y| Rgb([x as u8, y as u8, (x ^ y) as u8]));
    save(&path, ramp.clone(), Some(&ColorProfile::new_srgb()), &[]);
    assert!(picture(&path) == ramp);
}

#[test]
fn exif_gives_the_focal_length_unless_the_picture_was_cropped() {
    let studio = Studio::new();
    let ratio = |tag, value| (tag, Value::Rational(vec![(value, 1).into()]));
    let text = |tag, value: &str| (tag, Value::Ascii(vec![value.into()]));
    let phone =
        [short(Tag::FocalLengthIn35mmFilm, 26), short(Tag::PixelXDimension, 4032), short(Tag::PixelYDimension, 3024)];
    // 6000 pixels over 24 mm, behind a lens of 50 mm.
    let mut reflex = vec![
        ratio(Tag::FocalLength, 50),
        ratio(Tag::FocalPlaneXResolution, 6350),
        short(Tag::FocalLengthIn35mmFilm, 0),
    ];
    reflex.extend([short(Tag::PixelXDimension, 6000), short(Tag::PixelYDimension, 4000)]);
    let with = |fields: &[(Tag, Value)], more: &[(Tag, Value)]| [fields, more].concat();
    let zoomed = with(&phone, &[ratio(Tag::DigitalZoomRatio, 2)]);
    for (name, (width, height), fields, wanted) in [
        ("scaled.jpg", (400, 300), with(&phone, &[]), Some(300.0)),
        ("scaled.png", (400, 300), with(&phone, &[]), Some(300.0)),
        ("turned.webp", (300, 400), with(&phone, &[]), Some(300.0)),
        ("flagged.jpg", (400, 300), with(&phone, &[short(Tag::Orientation, 6)]), Some(300.0)),
        ("wide.jpg", (400, 225), with(&phone[..1], &[]), Some(300.0)),
        ("cropped.jpg", (400, 225), with(&phone, &[]), None),
        ("square.jpg", (300, 300), with(&phone[..1], &[]), None),
        ("zoomed.jpg", (400, 300), zoomed.clone(), None),
        ("iphone.jpg", (400, 300), with(&zoomed, &[text(Tag::Make, "Apple")]), Some(300.0)),
        ("reflex.jpg", (300, 200), reflex.clone(), Some(625.0)),
        ("edited.jpg", (300, 200), with(&reflex, &[text(Tag::Software, "an editor")]), None),
        ("absurd.jpg", (400, 300), vec![short(Tag::FocalLengthIn35mmFilm, 65_535)], None),
        ("plain.jpg", (400, 300), vec![], None),
    ] {
        save(&studio.path(name), RgbImage::new(width, height), None, &fields);
        assert_eq!(focal_length(&studio.path(name)), wanted, "{name}");
    }
    let video = Video::open(studio.path("reflex.jpg")).unwrap();
    assert_eq!(video.lens(Lens::default()), Lens::Focal(video.focal_length().unwrap()));
    assert_eq!(video.lens(Lens::FieldOfView(60.0)), Lens::FieldOfView(60.0));

    // A turned photograph is shrunk to fit the first one's frame, which shortens its focal length.
    for (second, wanted) in
        [("scaled.png", Some(300.0)), ("flagged.jpg", None), ("reflex.jpg", None), ("plain.jpg", None)]
    {
        let folder = tempfile::tempdir().unwrap();
        fs::copy(studio.path("scaled.jpg"), folder.path().join("1")).unwrap();
        fs::copy(studio.path(second), folder.path().join("2")).unwrap();
        assert_eq!(focal_length(folder.path()), wanted, "{second}");
    }
}

#[test]
fn a_phones_video_gives_its_focal_length() {
    const KEY: &str = "com.apple.quicktime.camera.focal_length.35mm_equivalent";
    let studio = Studio::new();
    let plain = studio.ffmpeg("-f lavfi -i color=s=320x180:d=0.2 -pix_fmt yuv420p", "plain.mov");
    assert_eq!(focal_length(&plain), None);
    let copy = format!("-i plain.mov -c copy -movflags use_metadata_tags -metadata {KEY}=52");
    assert_eq!(focal_length(&studio.ffmpeg(&copy, "copy.mp4")), Some(481.0));

    // A phone puts it at the end of the video track.
    for (kind, value) in [(1, &b"26"[..]), (1, b"26.00mm"), (21, &[0, 26]), (23, &26_f32.to_be_bytes())] {
        let keys = [boxed(b"mdta", &[b"com.apple.quicktime.camera.lens_model"]), boxed(b"mdta", &[KEY.as_bytes()])];
        let entry =
            |index, kind, value| boxed(&[0, 0, 0, index], &[&boxed(b"data", &[&[0, 0, 0, kind, 0, 0, 0, 0], value])]);
        let meta = [
            boxed(b"hdlr", &[&[0; 8], b"mdta", &[0; 14]]),
            boxed(b"keys", &[&[0, 0, 0, 0, 0, 0, 0, 2], &keys.concat()]),
            boxed(b"ilst", &[&entry(1, 1, &b"77"[..]), &entry(2, kind, value)]),
        ];
        let file = fs::read(&plain).unwrap();
        let (movie, track) = (find_box(&file, b"moov"), find_box(&file, b"trak"));
        let tagged = boxed(b"trak", &[&file[track.start + 8..track.end], &boxed(b"meta", &[&meta.concat()])]);
        let tagged = boxed(b"moov", &[&file[movie.start + 8..track.start], &tagged]);
        fs::write(studio.path("phone.mov"), [&file[..movie.start], &tagged].concat()).unwrap();
        let video = Video::open(studio.path("phone.mov")).unwrap();
        assert_eq!((video.focal_length().map(f64::round), video.map(Result::unwrap).count()), (Some(240.0), 5));
    }
}

#[test]
fn track_uses_the_stated_lens_unless_it_is_given_one() {
    use crate::command_line::{column, run, studio};
    let studio = studio();
    let frame = image::open(studio.path("frames/0.png")).unwrap();
    save(&studio.path("photo.png"), frame, None, &[short(Tag::FocalLengthIn35mmFilm, 60)]);
    let distance =
        |arguments| column(&run(&studio, 0, &format!("track --points points.csv {arguments}")).0, "pose_Tz")[0];
    assert!((distance("photo.png") / distance("frames/0.png --focal 416") - 1.0).abs() < 0.005);
    assert_eq!(distance("photo.png --fov 60"), distance("frames/0.png"));
}

#[test]
#[ignore = "needs the photographs in ../shared/data"]
fn one_portrait_is_the_same_as_heic_as_turned_avif_and_in_display_p3() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data/faults");
    let [heic, others @ ..] = ["phone.heic", "rotated.avif", "display_p3.jpg"].map(|name| picture(&folder.join(name)));
    let mean = |image: &RgbImage, channel| {
        image.pixels().map(|pixel| f64::from(pixel[channel])).sum::<f64>() / (image.len() / 3) as f64
    };
    for other in others {
        assert_eq!(other.dimensions(), heic.dimensions());
        let apart =
            heic.iter().zip(other.iter()).map(|(a, b)| f64::from(a.abs_diff(*b))).sum::<f64>() / heic.len() as f64;
        let tint = [0, 1, 2].map(|channel| mean(&other, channel) - mean(&heic, channel));
        assert!(apart < 4.0 && tint.iter().all(|tint| tint.abs() < 2.0), "{apart} {tint:?}");
    }
}
