//! Skin tone, the colour of the light, and the look of an enrolled head.

use std::fs;

use image::{Rgb, RgbImage, RgbaImage};
use ninelight::face::expression::BlendShape::{self, *};
use ninelight::face::expression::deformed;
use ninelight::face::{Face, anatomy, head, luminance};
use ninelight::gallery::{Enroller, Evidence, Gallery, Model, Person, View};
use ninelight::glam::{DVec3, UVec2, Vec3};
use ninelight::register::SevenPoints;
use ninelight::render::{Renderer, Scene};
use ninelight::synth::{Lamp, Lighting, TrackFile};
use ninelight::track::{Registration, Tracker};
use ninelight::video::Video;
use ninelight::{Camera, Lens, Light, Picture, Pose};

use crate::clips::Studio;
use crate::command_line::{TRACK, column, read, run, scene, write_points};
use crate::enrolment::{correlation, data, enrolled, finder, run_on_data};
use crate::every_gpu;

const CHEEKS: [usize; 6] = [101, 50, 205, 330, 280, 425];
const LAMPS: [[f64; 3]; 5] = [[1.0; 3], [0.6, 0.9, 1.5], [0.7, 1.2, 0.7], [1.4, 0.5, 1.1], [1.35, 0.9, 0.5]];

fn linear(bytes: [u8; 3]) -> Vec3 {
    Lamp::colour_of(bytes).as_vec3()
}

fn albedo_at(face: &Face, vertices: &[usize]) -> Vec3 {
    let uv =
        vertices.iter().map(|&vertex| face.mesh.uvs[vertex]).sum::<ninelight::glam::Vec2>() / vertices.len() as f32;
    let texel = (uv * UVec2::from(face.albedo.dimensions()).as_vec2()).as_uvec2();
    face.albedo.get_pixel(texel.x, texel.y).0.into()
}

fn cheeks(face: &Face) -> Vec3 {
    CHEEKS.iter().map(|&vertex| albedo_at(face, &[vertex])).sum::<Vec3>() / 6.0
}

fn generic_times(gain: f32) -> Face {
    let mut face = Face::generic().clone();
    face.albedo.iter_mut().for_each(|value| *value *= gain);
    face
}

fn lit_in(colour: [f64; 3]) -> Lighting {
    let colour = DVec3::from(colour);
    Lighting::from_lamps(&[Lamp::at(10.0, 15.0, 0.6 * colour)], 0.2 * colour)
}

/// The face before grey and white stripes, all in one light.
fn photograph(face: &Face, scene: Scene, lighting: &Lighting) -> RgbImage {
    let renderer = Renderer::new(&every_gpu()[0], face).unwrap();
    let channels = lighting.channels.map(|light| renderer.picture(&Scene { light, ..scene }).unwrap());
    RgbImage::from_fn(scene.camera.size.x, scene.camera.size.y, |x, y| {
        let wall = |c: usize| [0.25, 0.8][x as usize / 8 % 2] * lighting.channels[c].irradiance(DVec3::NEG_Z);
        Rgb([0, 1, 2].map(|c| match channels[c].get_pixel(x, y).0 {
            [.., 0] => (255.0 * wall(c).powf(1.0 / 2.2)) as u8,
            pixel => pixel[c],
        }))
    })
}

fn points() -> SevenPoints {
    SevenPoints::of(&Face::generic().mesh.positions, &scene(0).pose, &scene(0).camera)
}

fn enrol(picture: &RgbImage) -> Person {
    let (studio, gpu) = (Studio::new(), &every_gpu()[0]);
    picture.save(studio.path("a.png")).unwrap();
    let evidence =
        Enroller::new(gpu, Lens::Focal(400.0)).footage(&studio.path("a.png"), Registration::Manual(points()), |_| {});
    Person::new(gpu, evidence.unwrap()).unwrap()
}

fn degrees(a: Vec3, b: Vec3) -> f32 {
    a.angle_between(b).to_degrees()
}

fn tracked_light(picture: &RgbImage) -> (Light, [Light; 3]) {
    let mut tracker =
        Tracker::new(&every_gpu()[0], Lens::Focal(400.0), Registration::Manual(points())).unwrap().with_colour();
    let face = tracker.push(&Picture::rgb(picture.width(), picture.height(), picture).unwrap(), 0.0).unwrap().unwrap();
    (face.light, face.colours.unwrap())
}

#[test]
fn a_lamps_colour_goes_to_the_light_and_not_to_the_skin() {
    for lamp in LAMPS {
        let picture = photograph(&generic_times(0.7), scene(0), &lit_in(lamp));
        let (grey, colours) = tracked_light(&picture);
        let error = degrees(colours.map(|light| light.0[0] as f32).into(), DVec3::from(lamp).as_vec3());
        let cast = degrees(cheeks(&enrol(&picture).model.face), cheeks(Face::generic()));
        assert!(error < 4.0 && cast < 4.0, "{lamp:?}: the light is off by {error}°, and the skin by {cast}°");
        let luminances = Lighting::from_coefficients(colours, None).grey().0;
        assert!(luminances.iter().zip(grey.0).all(|(a, b)| (a - b).abs() < 1e-4));
    }
}

#[test]
fn lamps_of_two_colours_are_told_apart() {
    let lamps = [Lamp::at(-50.0, 0.0, DVec3::new(0.7, 0.4, 0.2)), Lamp::at(50.0, 0.0, DVec3::new(0.2, 0.4, 0.7))];
    let truth = Lighting::from_lamps(&lamps, DVec3::splat(0.1));
    let (_, colours) = tracked_light(&photograph(&generic_times(0.7), scene(0), &truth));
    for lamp in lamps {
        let [found, wanted] =
            [colours, truth.channels].map(|all| all.map(|light| light.irradiance(lamp.direction) as f32));
        assert!(degrees(found.into(), wanted.into()) < 8.0, "{found:?} for {wanted:?}");
    }
}

#[test]
fn a_monochrome_picture_has_white_light_and_grey_skin() {
    let picture = photograph(&generic_times(0.7), scene(0), &Lighting::default());
    let picture = image::DynamicImage::from(picture).grayscale().into_rgb8();
    let (grey, colours) = tracked_light(&picture);
    assert!(colours.iter().all(|light| (light.0[0] - grey.0[0]).abs() < 1e-3));
    assert!(degrees(cheeks(&enrol(&picture).model.face), Vec3::ONE) < 0.5);
}

#[test]
fn skin_keeps_its_tone_even_when_the_picture_is_dim() {
    let tone = |gain: f32, exposure: f64| {
        let picture = photograph(&generic_times(gain), scene(0), &Lighting::default().scaled(exposure));
        luminance(cheeks(&enrol(&picture).model.face).into()) / luminance(cheeks(&generic_times(gain)).into())
    };
    let ratios = [tone(0.2, 1.0), tone(1.0, 1.0), tone(0.2, 0.1), tone(1.0, 0.1)];
    assert!(ratios[..2].iter().all(|ratio| (0.85..1.2).contains(ratio)), "{ratios:?}");
    assert!(ratios[2..].iter().all(|ratio| (0.5..1.2).contains(ratio)), "{ratios:?}");
}

#[test]
fn a_dark_sources_light_draws_them_and_others_as_bright_as_they_would_be() {
    let (studio, people) = (Studio::new(), [("dark", 0.2), ("pale", 1.0)]);
    write_points(&studio, points());
    let pictures = people.map(|(name, gain)| {
        let picture = photograph(&generic_times(gain), scene(0), &Lighting::default());
        picture.save(studio.path(format!("{name}.png"))).unwrap();
        run(&studio, 0, &format!("enroll people {name} {name}.png --points points.csv --focal 400"));
        picture
    });
    run(&studio, 0, &format!("{TRACK} dark.png --with Color -o dark.csv"));
    assert!(
        read(&studio, "dark.csv").contains("focal,albedo,sh_r_0,")
            && column(&read(&studio, "dark.csv"), "albedo")[0] < 0.13
    );
    run(&studio, 0, "synth people --motion dark.csv --size 240x180 --focal 400 --format png -o out");
    let brightness = |picture: &RgbImage| {
        let middle = image::imageops::crop_imm(picture, 90, 60, 60, 70).to_image();
        luminance(middle.pixels().map(|pixel| linear(pixel.0)).sum::<Vec3>().into())
    };
    for ((name, _), source) in people.iter().zip(&pictures) {
        let drawn = image::open(studio.path(format!("out/{name}/000001.png"))).unwrap().into_rgb8();
        let ratio = brightness(&drawn) / brightness(source);
        assert!((0.9..1.1).contains(&ratio), "{name}: {ratio}");
    }
}

#[test]
fn each_faces_last_albedo_scales_its_light() {
    let studio = Studio::new();
    let lights = |rows: [&str; 3]| {
        let header = "frame,face_id,Albedo,sh_0,sh_1,sh_2,sh_3,sh_4,sh_5,sh_6,sh_7,sh_8\n".to_string();
        fs::write(studio.path("a.csv"), rows.iter().fold(header, |csv, row| csv + row + ",1,0,0,0,0,0,0,0,0\n"))
            .unwrap();
        let lights = TrackFile::read(studio.path("a.csv")).unwrap().lights().map_err(|error| error.to_string());
        lights.map(|lights| lights.iter().map(|light| light.channels[0].0[0]).collect::<Vec<_>>())
    };
    assert_eq!(lights(["1,0,0.5", "2,0,0.25", "3,1,0.125"]).unwrap(), [2.0, 2.0, 4.0]);
    assert_eq!(lights(["1,0,", "2,0,", "3,0,"]).unwrap(), [1.0; 3]);
    assert!(lights(["1,0,0.5", "2,0,0", "3,0,0.5"]).unwrap_err().contains("line 3: albedo"));
}

/// A close view of a face, exactly registered.
fn view_of(face: &Face) -> View {
    let pose = Pose::from_angles(DVec3::ZERO, DVec3::new(0.0, -10.0, 700.0));
    let scene = Scene { camera: Camera::centred(UVec2::splat(380), 950.0), pose, light: Lighting::default().grey() };
    let picture: RgbaImage = image::DynamicImage::from(photograph(face, scene, &Lighting::default())).into();
    View { picture, scene, shape: face.mesh.positions[..anatomy::LANDMARKS].into(), quality: 1.0 }
}

fn fused(view: View) -> Model {
    Person::new(&every_gpu()[0], Evidence { views: vec![view], ..Evidence::default() }).unwrap().model
}

#[test]
fn a_laugh_with_shut_eyes_is_enrolled_at_rest() {
    let (mut face, generic) = (generic_times(0.7), &Face::generic().mesh.positions);
    let laugh = [JawOpen, MouthSmileLeft, MouthSmileRight, EyeBlinkLeft, EyeBlinkRight];
    face.mesh.set_positions(deformed(generic, &BlendShape::ALL.map(|shape| 0.9 * f32::from(laugh.contains(&shape)))));
    let mut view = view_of(&face);
    let teeth =
        view.scene.camera.project(view.scene.pose.camera_from_head(face.mesh.positions[13].as_dvec3())).as_uvec2();
    image::imageops::replace(
        &mut view.picture,
        &RgbaImage::from_pixel(40, 14, [240; 4].into()),
        (teeth.x - 20).into(),
        (teeth.y - 2).into(),
    );

    let Model { face: enrolled, landmarks } = fused(view);
    let worst = |shape: &[Vec3]| shape.iter().zip(generic).map(|(a, b)| a.distance(*b)).fold(0.0, f32::max);
    assert!(worst(&landmarks) < 0.2 * worst(&face.mesh.positions), "{} mm", worst(&landmarks));
    let lightness = |vertices: &[usize]| albedo_at(&enrolled, vertices).y / cheeks(&enrolled).y;
    for eye in anatomy::EYES {
        assert!(landmarks[eye[12]].y - landmarks[eye[4]].y > 7.0);
        assert!(lightness(&[eye[4], eye[12]]) < 0.3 && lightness(&[eye[2], eye[14]]) > 0.6);
    }
    assert!(landmarks[14].y - landmarks[13].y < 2.0 && lightness(&[13, 14]) < 0.4 && lightness(&[12, 13]) < 0.7);
}

#[test]
fn a_highlight_is_taken_out() {
    let mut view = view_of(&generic_times(0.4));
    let forehead = view.scene.camera.project(view.scene.pose.camera_from_head(view.shape[151].as_dvec3())).as_uvec2();
    let before = linear(view.picture.get_pixel(forehead.x, forehead.y).0[..3].try_into().unwrap());
    let spot = RgbaImage::from_pixel(24, 24, [190, 170, 160, 255].into());
    image::imageops::replace(&mut view.picture, &spot, (forehead.x - 12).into(), (forehead.y - 12).into());
    let (face, seen) = (fused(view).face, linear([190, 170, 160]).y / before.y);
    let left = albedo_at(&face, &[151]).y / cheeks(&face).y;
    assert!(seen > 2.5 && left < 1.4, "{left} of {seen}");
}

#[test]
fn dark_noisy_hair_reaches_the_back_of_the_head_without_speckle() {
    let (mesh, mut random) = (head::generic().clone(), fastrand::Rng::with_seed(3));
    let mut albedo = image::Rgb32FImage::from_pixel(384, 384, Rgb([0.4, 0.26, 0.19]));
    image::imageops::replace(&mut albedo, &generic_times(0.55).albedo, 64, 64);
    albedo.rows_mut().take(56).flatten().for_each(|texel| texel.0 = [0.006; 3]);
    let mut view = view_of(&Face { mesh, albedo });
    view.picture.pixels_mut().for_each(|pixel| {
        pixel.0[..3].iter_mut().for_each(|byte| *byte = byte.saturating_add_signed(random.i8(-6..=6)))
    });

    let face = fused(view).face;
    let furthest = |direction: Vec3| {
        let reach = |vertex: &usize| head::generic().positions[*vertex].dot(direction);
        (0..face.mesh.positions.len()).max_by(|a, b| reach(a).total_cmp(&reach(b))).unwrap()
    };
    let lightness = |direction| albedo_at(&face, &[furthest(direction)]).y / cheeks(&face).y;
    let (back, ear, neck) = (lightness(Vec3::Z), lightness(Vec3::X), lightness(Vec3::Y));
    assert!(back < 0.15 && ear > 0.5 && neck > 0.7, "{back}, {ear}, {neck}");
    let odd = face.albedo.pixels().filter(|texel| texel[1].max(texel[2]) > 1.3 * texel[0] + 1e-3).count();
    assert!(odd < 100, "{odd} green or blue texels");
}

#[test]
fn a_file_without_tone_takes_it_from_its_views() {
    let (studio, truth) = (Studio::new(), generic_times(0.25));
    let mut person = Person::from(Model { face: Face::generic().clone(), landmarks: truth.mesh.positions.clone() });
    (person.is_scan, person.views) = (false, vec![view_of(&truth)]);
    let gallery = Gallery::create(studio.path("people")).unwrap();
    gallery.insert("Ada", &person).unwrap();
    let face = gallery.entry("Ada").unwrap().face().unwrap();
    assert!(cheeks(&face).distance(cheeks(&truth)) < 0.2 * cheeks(&truth).length(), "{}", cheeks(&face));
    assert_eq!(enrolled(&studio, "Ada").model.face, face);
}

#[test]
fn a_light_comes_back_from_its_hdr() {
    let studio = Studio::new();
    for light in [
        "--lamp 50,20,ffd8b0 --ambient 0.15,8090ff",
        "--lamp -70,0 --lamp 60,40,0.5,4080ff --ambient 0.1",
        "--lamp 0,0",
    ] {
        let given = run(&studio, 0, &format!("light {light} -o sky.hdr")).0;
        let [given, read] = [given, run(&studio, 0, "light --environment sky.hdr").0].map(|line| {
            serde_json::from_value::<[[f64; 3]; 9]>(
                serde_json::from_str::<serde_json::Value>(&line).unwrap()["three_js"].take(),
            )
            .unwrap()
        });
        let apart =
            given.as_flattened().iter().zip(read.as_flattened()).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
        assert!(apart < 0.025, "{light}: {apart}");
    }
    fs::write(studio.path("mine.hdr"), "#?RADIANCE\n").unwrap();
    for refused in ["--lamp 0,0 -o mine.hdr", "--lamp 0,0 -o sky.png", "--environment sky.hdr -o sky.hdr"] {
        run(&studio, 2, &format!("light {refused}"));
    }
}

#[test]
fn any_coefficients_give_a_map_of_finite_light() {
    let mut random = fastrand::Rng::with_seed(1);
    let wild = [(); 3].map(|()| Light([(); 9].map(|()| 2.0 * random.f64() - 0.8)));
    for light in wild.into_iter().chain([Light::default(), Light([1e-8, 0.0, 0.0, 0.0, 1e6, 0.0, 0.0, 0.0, 0.0])]) {
        assert!(Lighting::from(light).to_environment().iter().all(|value| value.is_finite() && *value >= 0.0));
    }
}

/// The mean linear colour at the cheeks of the face in a picture.
fn cheeks_in(picture: &Picture) -> Vec3 {
    let landmarks = finder().find(picture).unwrap().expect("a face");
    let colour = |vertex: usize| {
        let at = landmarks.points[vertex].round().as_uvec3();
        linear(picture.colour(at.x, at.y).map(|value| value as u8))
    };
    CHEEKS.map(colour).iter().sum::<Vec3>() / 6.0
}

fn first_cheeks(path: impl AsRef<std::path::Path>) -> Vec3 {
    cheeks_in(&Video::open(path).unwrap().next().unwrap().unwrap().picture())
}

#[test]
#[ignore = "needs the face networks and the photographs in ../shared/data"]
fn people_in_news_photographs_keep_their_lightness() {
    let (studio, names) = (Studio::new(), (40..64).map(|index| format!("p{index:03}")));
    names.clone().for_each(|name| run_on_data(&studio, &format!("enroll people {name} @photos/lfw/{name}_0.jpg")));
    run_on_data(&studio, "synth people --yaw 0 --format png -o out");
    let lightness = |path| f64::from(luminance(first_cheeks(path).into())).cbrt();
    let pair = |name| {
        (lightness(data(&format!("photos/lfw/{name}_0.jpg"))), lightness(studio.path(format!("out/{name}/000001.png"))))
    };
    let pairs: Vec<_> = names.map(pair).collect();
    let spread = |part: fn(&(f64, f64)) -> f64| {
        let mean = pairs.iter().map(part).sum::<f64>() / pairs.len() as f64;
        pairs.iter().map(|pair| (part(pair) - mean).powi(2)).sum::<f64>().sqrt()
    };
    let (likeness, gain) = (correlation(&pairs), spread(|pair| pair.1) / spread(|pair| pair.0));
    assert!(
        likeness > 0.85 && (0.7..1.2).contains(&(likeness * gain)),
        "correlation {likeness}, slope {}",
        likeness * gain
    );
}

/// Prints its figures with `--nocapture`.
#[test]
#[ignore = "needs the face networks and the clips in ../shared/data"]
fn one_person_has_one_skin_under_five_lamps() {
    for clip in ["colours_1", "colours_2"] {
        let studio = Studio::new();
        fs::copy(data(&format!("rendered/lively/{clip}.mp4")), studio.path("all.mp4")).unwrap();
        let albedos = [6, 44, 80, 116, 154].map(|first| {
            studio.ffmpeg(
                &format!("-i all.mp4 -vf trim=start_frame={first} -frames:v 20 -c:v ffv1"),
                &format!("{first}.mkv"),
            );
            run_on_data(&studio, &format!("enroll people {first} {first}.mkv"));
            enrolled(&studio, &first.to_string())
                .model
                .face
                .albedo
                .pixels()
                .map(|texel| Vec3::from(texel.0))
                .sum::<Vec3>()
        });
        let worst = albedos.iter().flat_map(|&a| albedos.map(|b| degrees(a, b))).fold(0.0, f32::max);
        println!("{clip}: up to {worst:.1}° apart");
        assert!(worst < 5.0);
    }
}

#[test]
#[ignore = "needs the face networks, and the clips and galleries in ../shared/data"]
fn people_are_as_bright_in_their_own_clips_light() {
    let studio = Studio::new();
    fs::create_dir(studio.path("people")).unwrap();
    fs::copy(data("gallery_version_1/video.face"), studio.path("people/brbk7n.face")).unwrap();
    run_on_data(&studio, "enroll people swiz3n @real/identify/gallery/swiz3n.mp4");
    for name in ["brbk7n", "swiz3n"] {
        let clip = format!("real/identify/gallery/{name}.mp4");
        run_on_data(&studio, &format!("track @{clip} --with colour -o {name}.csv"));
        run_on_data(&studio, &format!("synth people --motion {name}.csv --format png -o {name}"));
        let [drawn, source] = [studio.path(format!("{name}/{name}/000001.png")), data(&clip)].map(first_cheeks);
        let ratio = luminance(drawn.into()) / luminance(source.into());
        assert!((0.9..1.1).contains(&ratio) && degrees(drawn, source) < 5.0, "{name}: {drawn} for {source}");
    }
}

#[test]
#[ignore = "needs the face networks and the clips in ../shared/data"]
fn eyes_that_a_clip_shows_shut_are_enrolled_open() {
    let studio = Studio::new();
    for name in ["expressions", "broadcast_01"] {
        run_on_data(&studio, &format!("enroll people {name} @real/identify/gallery/{name}.mp4"));
        let face = enrolled(&studio, name).model.face;
        for eye in anatomy::EYES {
            let [iris, white] = [[eye[4], eye[12]], [eye[2], eye[14]]].map(|between| albedo_at(&face, &between).y);
            assert!(white > 2.0 * iris, "{name}: {white} beside {iris}");
        }
    }
}

/// The clip's calmest frames have a hand over the mouth, which the tracker learns as skin.
#[test]
#[ignore = "needs the face networks and the clips in ../shared/data"]
fn a_hand_is_not_enrolled() {
    let studio = Studio::new();
    run_on_data(&studio, "enroll people A @real/wild/expressions.mp4");
    let face = enrolled(&studio, "A").model.face;
    let is_on_lips = |point: Vec3| point.x < 28.0 && (62.0..78.0).contains(&point.y);
    let is_on_cheek =
        |point: Vec3| (15.0..45.0).contains(&point.x) && (20.0..100.0).contains(&point.y) && !is_on_lips(point);
    let vertices = (0..anatomy::LANDMARKS).filter(|&vertex| is_on_cheek(Face::generic().mesh.positions[vertex]));
    let apart = vertices
        .map(|vertex| (albedo_at(&face, &[vertex]).y / albedo_at(&face, &[anatomy::mirror()[vertex]]).y).ln().abs());
    let apart: Vec<_> = apart.collect();
    let mean = apart.iter().sum::<f32>() / apart.len() as f32;
    assert!(mean < 0.12, "{mean}");
}
