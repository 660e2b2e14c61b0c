//! Images and video.

use base64::prelude::*;
use image::codecs::jpeg::JpegEncoder;
use image::{GrayImage, ImageEncoder};

use crate::support::*;

fn sighted(settings: &[&str]) -> World {
    let world = World::with_session(&[&["provider.images=true"], settings].concat());
    world.write("shot.png", png(64, 48));
    world.model.play(ramble);
    world
}

/// The width and height of each image in the last request.
fn sizes(world: &World) -> Vec<(u32, u32)> {
    let text = world.model.last().text();
    let images = text.lines().filter_map(|line| line.strip_prefix("data:image/")?.split_once(";base64,"));
    let pictures =
        images.map(|(_, data)| image::load_from_memory(&BASE64_STANDARD.decode(data).unwrap()).unwrap());
    pictures.map(|picture| (picture.width(), picture.height())).collect()
}

#[test]
fn an_image_goes_with_this_message_or_the_next_in_each_api() {
    for api in ["chat", "responses", "anthropic", "ollama"] {
        let world = sighted(&[&format!("provider.api={api}")]);
        world.write("my shot.png", png(3, 3));
        world.send("/image my shot.png");
        assert_eq!(world.info()["staged"][0]["label"], "image my shot.png, 3×3");
        world.ask("/image shot.png what are these?");
        [png(3, 3), png(64, 48)]
            .iter()
            .for_each(|file| assert_has(world.model.last().text(), &BASE64_STANDARD.encode(file)));
        assert_eq!(
            (&world.info()["staged"], &world.events_of("user")[0]["text"]),
            (&json!([]), &json!("what are these?"))
        );
    }
}

#[test]
fn a_photograph_is_turned_upright_and_scaled_to_the_tier() {
    let world = sighted(&["images.tier=540p"]);
    let mut jpeg = Vec::new();
    let mut encoder = JpegEncoder::new(&mut jpeg);
    // One tag: the orientation is 6, a quarter turn.
    encoder
        .set_exif_metadata(b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0\x06\0\0\0\0\0\0\0".to_vec())
        .unwrap();
    GrayImage::new(800, 600).write_with_encoder(encoder).unwrap();
    world.write("photo.jpg", jpeg);
    world.ask("/image photo.jpg look");
    assert_eq!(sizes(&world), [(540, 720)]);
}

#[test]
fn read_file_shows_an_image_after_the_last_result_of_its_step() {
    let world = sighted(&[]);
    world.results(calls([("read_file", json!({"path": "shot.png"})), ("grep", json!({"pattern": "x"}))]));
    assert_eq!(sizes(&world), [(64, 48)]);
}

#[test]
fn a_bad_image_is_refused_by_name_and_nothing_is_sent() {
    let world = sighted(&[]);
    world.write("cut.png", &png(64, 48)[..50]);
    world.write("text.png", "hello");
    world.write(
        "vast.gif",
        b"GIF89a\xff\xff\xff\xff\x80\0\0\0\0\0\xff\xff\xff,\0\0\0\0\x01\0\x01\0\0\x02\x02D\x01\0;",
    );
    std::fs::File::create(world.project.join("huge.png")).unwrap().set_len(40 << 20).unwrap();
    let faults = [
        ("cut.png", "it is damaged"),
        ("text.png", "it is not a PNG"),
        ("vast.gif", "it is 65535×65535"),
        ("huge.png", "it has 40 MiB, and the limit is 32"),
        ("gone.png", "No such file"),
    ];
    for (name, fault) in faults {
        assert_has(
            world.run(&["send", &format!("/image {name} look")]).fails(1),
            &format!("{name}: {fault}"),
        );
    }
    assert!(world.events_of("user").is_empty());
}

#[test]
fn a_model_without_sight_is_offered_and_sent_no_image() {
    let world = sighted(&[]);
    world.ask("/image shot.png look");
    world.send("/set provider.images=false");
    assert_has(world.run(&["send", "/image shot.png"]).fails(1), "scripted takes no images");
    let menu = world.peer().call("complete", json!({"text": "+image", "session": 1}));
    assert_has(menu["items"][0]["unavailable"].as_str().unwrap(), "scripted takes no images");
    assert_has(world.result(call("read_file", json!({"path": "shot.png"}))), "you cannot be shown");
    assert_eq!(sizes(&world), []);
    assert_has(world.model.last().text(), "[image shot.png, 64×48: no longer shown]");
}

#[test]
fn an_image_is_counted_stored_once_and_a_stub_after_compaction() {
    let world = sighted(&[]);
    world.write("large.png", png(1120, 560));
    let used = || world.run(&["context", "--json"]).json()["parts"]["messages"].as_u64().unwrap();
    world.send("/set limits.tokens=1");
    world.ask("first");
    let before = used();
    world.send("/image large.png look");
    world.wait().fails(3);
    assert!(used() - before > 600, "{before} to {}", used());

    world.run(&["resume", "-c", "limits.tokens=9999999"]).ok();
    (0..4).for_each(|_| drop(world.ask("/image large.png again")));
    let copies = "SELECT count(*) FROM chunks WHERE substr(bytes, 2, 3) = CAST('PNG' AS BLOB)";
    assert_eq!(world.database().query_one(copies, [], |row| row.get::<_, u32>(0)).unwrap(), 1);
    world.send("/compact");
    world.ask("after");
    assert_eq!(sizes(&world), []);
}

#[test]
fn the_oldest_images_go_before_a_provider_would_refuse_them() {
    let world = sighted(&[]);
    let look = || calls((0..8).map(|_| ("read_file", json!({"path": "shot.png"}))));
    world.model.script([look(), look(), look(), say("seen")]);
    world.ask("go");
    assert_eq!(sizes(&world).len(), 10);
}

#[test]
fn a_video_goes_whole_where_it_can_and_else_as_frames() {
    let world = sighted(&[]);
    let make = ["-v", "error", "-f", "lavfi", "-i", "testsrc=duration=4:size=64x48:rate=10", "clip.mp4"];
    if !can_run(world.program("ffmpeg").args(make).status().is_ok(), "ffmpeg") {
        return;
    }
    world.ask("/video clip.mp4 what happens?");
    assert_eq!(sizes(&world), [(64, 48); 8]);
    // Its sound is the longer, and it is streamed, so it states no length.
    let sources = "-f lavfi -i testsrc=duration=2:size=32x24:rate=10 -f lavfi -i sine=duration=9";
    let make = format!("ffmpeg -v error {sources} -c:v mjpeg -c:a pcm_s16le -f matroska - | cat > live.mkv");
    Ran::of(world.program("sh").args(["-c", &make])).ok();
    world.ask("/video live.mkv and here?");
    assert_eq!(sizes(&world)[8..], [(32, 24); 8]);
    world.write("fake.mp4", "#EXTM3U\n");
    assert_has(world.run(&["send", "/video fake.mp4"]).fails(1), "fake.mp4: it is not a video");
    world.send("/set provider.video=true");
    world.ask("/video clip.mp4 and now?");
    assert_has(world.model.last().text(), "data:video/mp4;base64,");
}
