//! An address as a QR code, in text.

use qrcode::render::unicode::Dense1x2;
use qrcode::{EcLevel, QrCode};

/// Draws the light squares, which is right on a dark terminal. Phones also read the inverse that a light one
/// shows. An address that is too long for a code gives `None`.
pub fn draw(address: &str) -> Option<String> {
    let code = QrCode::with_error_correction_level(address, EcLevel::L).ok()?;
    Some(code.render().dark_color(Dense1x2::Light).light_color(Dense1x2::Dark).build())
}
