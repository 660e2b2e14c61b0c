//! Makes an image fit to send: upright, no larger than asked for, and in a form that every provider takes.

use std::io::Cursor;
use std::path::Path;
use std::sync::Mutex;

use anyhow::{Context, Result, ensure};
use image::codecs::jpeg::JpegEncoder;
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, Pixel, RgbImage, Rgba};

use super::NewAttachment;
use crate::files;
use crate::panics;
use crate::settings::ImageTier;
use crate::text::grouped;

pub const FILE_LIMIT: u64 = 32 << 20;
const MOST_PIXELS: u64 = 64_000_000;

/// This is what the strictest provider takes: 5 MB in base64.
const SENT_BYTES: usize = 3_700_000;
const SENT_SIDE: u32 = 8000;

/// Providers count about a token for each square of this side, and shrink what would cost more than the most.
const PATCH: u32 = 28;
const MOST_TOKENS: u64 = 4800;
const JPEG_QUALITY: u8 = 85;

/// A JPEG has no transparency. Both black and white drawings show on this grey.
const GROUND: Rgba<u8> = Rgba([192, 192, 192, 255]);

/// A small file can take hundreds of megabytes to decode, so one is decoded at a time.
static DECODING: Mutex<()> = Mutex::new(());

pub fn is_named_like_one(path: &Path) -> bool {
    ImageFormat::from_path(path).is_ok_and(|format| format.reading_enabled())
}

/// Loads an image as an attachment. `name` is what the user calls the file.
pub fn load(file: &Path, name: &str, tier: ImageTier) -> Result<NewAttachment> {
    let failure = || format!("cannot use the image {name}");
    let bytes = files::read_bytes(file, FILE_LIMIT).with_context(failure)?;
    prepare(bytes, name, tier).with_context(failure)
}

pub fn prepare(bytes: Vec<u8>, name: &str, tier: ImageTier) -> Result<NewAttachment> {
    let format = image::guess_format(&bytes).ok().filter(ImageFormat::reading_enabled);
    let mut format = format.context("it is not a PNG, JPEG, GIF or WebP file")?;
    let _alone = panics::lock(&DECODING);
    let (mut picture, orientation) = decode(&bytes, format)?;
    picture.apply_orientation(orientation);

    let (mut width, mut height) = bounds(tier, picture.width() < picture.height());
    // Some providers refuse an animation, and none looks at EXIF.
    let is_plain = format != ImageFormat::Gif && orientation == Orientation::NoTransforms;
    let mut sent = is_plain.then_some(bytes);
    loop {
        if picture.width() > width || picture.height() > height {
            picture = picture.thumbnail(width, height);
            sent = None;
        }
        let bytes = match sent.take() {
            Some(bytes) => bytes,
            None => encode(&picture, &mut format)?,
        };
        if bytes.len() <= SENT_BYTES {
            let patches = u64::from(picture.width().div_ceil(PATCH) * picture.height().div_ceil(PATCH));
            let label = format!("image {name}, {}×{}", picture.width(), picture.height());
            return Ok(NewAttachment::media(label, format.to_mime_type(), patches.min(MOST_TOKENS), bytes));
        }
        // It is too large: try a JPEG first, and then ever smaller ones.
        if format == ImageFormat::Jpeg {
            width = picture.width() * 3 / 4 + 1;
            height = picture.height() * 3 / 4 + 1;
        }
        format = ImageFormat::Jpeg;
    }
}

fn decode(bytes: &[u8], format: ImageFormat) -> Result<(DynamicImage, Orientation)> {
    let mut decoder =
        ImageReader::with_format(Cursor::new(bytes), format).into_decoder().context("it is damaged")?;
    let (width, height) = decoder.dimensions();
    let limit = grouped(MOST_PIXELS);
    let pixels = u64::from(width) * u64::from(height);
    ensure!((1..=MOST_PIXELS).contains(&pixels), "it is {width}×{height}, and the limit is {limit} pixels");
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    Ok((DynamicImage::from_decoder(decoder).context("it is damaged")?, orientation))
}

/// Returns the greatest width and height of a tier.
fn bounds(tier: ImageTier, is_portrait: bool) -> (u32, u32) {
    let (long, short) = match tier {
        ImageTier::Original => (SENT_SIDE, SENT_SIDE),
        ImageTier::Large => (1920, 1080),
        ImageTier::Medium => (1280, 720),
        ImageTier::Small => (960, 540),
    };
    if is_portrait { (short, long) } else { (long, short) }
}

/// A photograph stays a JPEG. Anything else may be a screenshot, whose text a PNG keeps sharp.
fn encode(picture: &DynamicImage, format: &mut ImageFormat) -> Result<Vec<u8>> {
    let mut bytes = Cursor::new(Vec::new());
    if *format == ImageFormat::Jpeg {
        opaque(picture).write_with_encoder(JpegEncoder::new_with_quality(&mut bytes, JPEG_QUALITY))?;
    } else {
        *format = ImageFormat::Png;
        picture.write_to(&mut bytes, *format)?;
    }
    Ok(bytes.into_inner())
}

fn opaque(picture: &DynamicImage) -> RgbImage {
    let picture = picture.to_rgba8();
    RgbImage::from_fn(picture.width(), picture.height(), |x, y| {
        let mut pixel = GROUND;
        pixel.blend(picture.get_pixel(x, y));
        pixel.to_rgb()
    })
}

#[cfg(test)]
mod tests {
    use image::RgbaImage;

    use super::*;

    #[test]
    fn black_and_white_both_show_where_the_ground_was_transparent() {
        let pixels = [[0, 0, 0, 0], [0, 0, 0, 255], [255; 4]];
        let picture = RgbaImage::from_vec(3, 1, pixels.concat()).unwrap().into();
        let bytes = encode(&picture, &mut ImageFormat::Jpeg).unwrap();
        let [ground, black, white] = image::load_from_memory(&bytes).unwrap().into_luma8().into_vec()[..]
        else {
            unreachable!()
        };
        assert!(black < ground - 100 && ground < white - 30, "{black} {ground} {white}");
    }
}
