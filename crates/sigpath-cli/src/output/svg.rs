//! A picture of a curve beside the path that it was found for.

const SIZE: f64 = 480.0;
const MARGIN: f64 = 48.0;
/// Channels whose ranges differ by more than this get a scale each.
const MAX_ASPECT: f64 = 10.0;

/// Draws the first two channels, with the second pointing up.
pub(crate) fn draw(channels: &[String], path: &[f64], curve: &[f64], depth: usize) -> String {
    let ranges = [0, 1].map(|channel| {
        let values = path.iter().chain(curve).skip(channel).step_by(channels.len());
        let (low, high) =
            values.fold((f64::MAX, f64::MIN), |(low, high), &x| (low.min(x), high.max(x)));
        (low.midpoint(high), high - low)
    });
    let widest = ranges[0].1.max(ranges[1].1).max(f64::MIN_POSITIVE);
    let place = |point: &[f64], channel: usize, sign: f64| {
        let (middle, range) = ranges[channel];
        let range = if range > 0.0 && range * MAX_ASPECT < widest { range } else { widest };
        SIZE / 2.0 + sign * (point[channel] - middle) / range * (SIZE - 2.0 * MARGIN)
    };
    let [path, curve] = [path, curve].map(|points| {
        let pair = |point| format!("{:.2},{:.2}", place(point, 0, 1.0), place(point, 1, -1.0));
        Vec::from_iter(points.chunks(channels.len()).map(pair)).join(" ")
    });
    let [across, up] = [0, 1].map(|channel| escape(&channels[channel]));
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {SIZE} {SIZE}" font-family="sans-serif" font-size="14">
<rect width="100%" height="100%" fill="#fff"/>
<g fill="none" stroke-width="2.5" stroke-linejoin="round" stroke-linecap="round">
<polyline stroke="#2563eb" points="{path}"/>
<polyline stroke="#dc2626" points="{curve}"/>
</g>
<text x="16" y="24"><tspan fill="#2563eb">path</tspan><tspan dx="16" fill="#dc2626">curve from depth {depth}</tspan></text>
<text x="50%" y="{low}" text-anchor="middle">{across}</text>
<text transform="translate(24 {half}) rotate(-90)" text-anchor="middle">{up}</text>
</svg>
"##,
        low = SIZE - 14.0,
        half = SIZE / 2.0,
    )
}

/// XML has no way to write most control characters.
fn escape(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace(char::is_control, " ")
}
