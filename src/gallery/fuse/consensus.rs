//! How well each view's skin agrees with that of the others. A hand that the tracker took for skin is in only a few.

use super::texels::Texels;
use crate::face::luminance;
use crate::gallery::texture_map::{TextureMap, colour};

/// Fewer have no majority.
const FEWEST_VIEWS: usize = 3;
/// The weight from which a view shows a texel.
const SHOWN: f32 = 0.05;
/// Differences in log albedo count up to the first value. A root mean square below the second is noise.
const DIFFERENCES: [f32; 2] = [0.5, 0.04];

/// For each map, 1 if its plain skin is as near to the median of all as most are, and falling fast beyond that.
pub fn agreements(maps: &[TextureMap], texels: &Texels) -> Vec<f64> {
    if maps.len() < FEWEST_VIEWS {
        return vec![1.0; maps.len()];
    }
    let (mut squares, mut counts) = (vec![0.0; maps.len()], vec![1.0; maps.len()]);
    for (texel, _) in texels.sparse().filter(|(_, at)| at.face == 1.0 && at.point.y > 12.0 && at.mobile == 0.0) {
        let shown = maps.iter().map(|map| map.at(texel)).enumerate().filter(|(_, sum)| sum.w > SHOWN);
        let mut levels: Vec<_> = shown.map(|(view, sum)| ((luminance(colour(sum).into()) + 0.01).ln(), view)).collect();
        if levels.len() >= FEWEST_VIEWS {
            levels.sort_by(|a, b| a.0.total_cmp(&b.0));
            let median = levels[levels.len() / 2].0.midpoint(levels[(levels.len() - 1) / 2].0);
            for (level, view) in levels {
                squares[view] += (level - median).abs().min(DIFFERENCES[0]).powi(2);
                counts[view] += 1.0;
            }
        }
    }
    let variances: Vec<f32> =
        squares.iter().zip(counts).map(|(sum, count)| sum / count + DIFFERENCES[1].powi(2)).collect();
    let mut sorted = variances.clone();
    sorted.sort_by(f32::total_cmp);
    variances.iter().map(|variance| f64::from(sorted[sorted.len() / 2] / variance).min(1.0).powi(2)).collect()
}
