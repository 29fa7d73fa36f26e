//! Converts a photograph from its own colour space to sRGB.

use image::{ColorType, DynamicImage, RgbImage};
use moxcms::{CicpProfile, ColorProfile, DataColorSpace, Layout, MatrixCoefficients, ToneReprCurve, TransformOptions};

use crate::video::transfer::{hlg_to_linear, pq_to_linear, rolled_off};

/// The profile for the codes of ITU-T H.273, unless they are unknown or those of sRGB.
pub(super) fn profile_of_codes(primaries: u8, transfer: u8) -> Option<ColorProfile> {
    let to_linear: Option<fn(f32) -> f32> = match transfer {
        8 => Some(|linear| linear),
        16 => Some(|signal| rolled_off(pq_to_linear(signal))),
        18 => Some(|signal| rolled_off(hlg_to_linear(signal))),
        _ => None,
    };
    // As for video, every standard-range curve is taken for that of sRGB.
    let mut profile = ColorProfile::new_from_cicp(CicpProfile {
        color_primaries: primaries.try_into().ok()?,
        transfer_characteristics: moxcms::TransferCharacteristics::Srgb,
        matrix_coefficients: MatrixCoefficients::Identity,
        full_range: true,
    });
    profile.red_trc.as_ref()?;
    if let Some(to_linear) = to_linear {
        let curve =
            ToneReprCurve::Lut((0..=255).map(|code| (to_linear(code as f32 / 255.0) * 65_535.0) as u16).collect());
        [profile.red_trc, profile.green_trc, profile.blue_trc] = [(); 3].map(|()| Some(curve.clone()));
    }
    Some(profile)
}

/// The image in sRGB, without alpha. `None` if it is in sRGB already, or if the profile does not describe its pixels:
/// CMYK has become RGB by now, and floats are linear.
pub(super) fn to_srgb(image: &DynamicImage, profile: &ColorProfile) -> Option<DynamicImage> {
    let layout = match profile.color_space {
        _ if matches!(image.color(), ColorType::Rgb32F | ColorType::Rgba32F) => return None,
        DataColorSpace::Rgb => Layout::Rgb,
        DataColorSpace::Gray if !image.color().has_color() => Layout::Gray,
        _ => return None,
    };
    let options = TransformOptions { allow_use_cicp_transfer: false, ..TransformOptions::default() };
    let (srgb, is_grey) = (ColorProfile::new_srgb(), layout == Layout::Gray);
    let narrow = profile.create_transform_8bit(layout, &srgb, Layout::Rgb, options).ok()?;
    let convert = |image: &DynamicImage| {
        let mut converted = RgbImage::new(image.width(), image.height());
        let samples = if is_grey { image.to_luma8().into_raw() } else { image.to_rgb8().into_raw() };
        narrow.transform(&samples, &mut converted).ok().map(|()| converted)
    };
    // Profiles of sRGB differ slightly, and converting between them would only add rounding.
    let chart =
        DynamicImage::from(RgbImage::from_fn(4, 16, |x, y| [x, y % 4, y / 4].map(|step| 20 + 70 * step as u8).into()));
    let chart = if is_grey { chart.grayscale() } else { chart };
    if convert(&chart)?.iter().zip(chart.to_rgb8().iter()).all(|(after, before)| after.abs_diff(*before) <= 1) {
        return None;
    }
    if image.color().bytes_per_pixel() == image.color().channel_count() {
        return convert(image).map(Into::into);
    }
    let mut converted = image.to_rgb16();
    let samples = if is_grey { image.to_luma16().into_raw() } else { converted.to_vec() };
    profile
        .create_transform_16bit(layout, &srgb, Layout::Rgb, options)
        .ok()?
        .transform(&samples, &mut converted)
        .ok()?;
    Some(converted.into())
}
