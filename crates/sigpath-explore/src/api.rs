//! From a request to its response, both as JSON.

use serde::Deserialize;
use serde_json::{Value, json};
use sigpath::{
    Basis, Error, Execution, Missing, Paths, Result, Shape, Statistic, Target, Transform,
};

/// The longest request.
pub const MAX_REQUEST_BYTES: usize = 1 << 17;
const MAX_POINTS: usize = 2000;
const MAX_DEPTH: usize = 6;
const MAX_TERMS: usize = 1000;
const MAX_STEPS: usize = 8;

/// The points that a curve is drawn with.
const CURVE_POINTS: usize = 240;
const PLANE: [&str; 2] = ["x", "y"];

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase", deny_unknown_fields)]
enum Request {
    Degrees,
    Signature { points: Vec<[f64; 2]>, depth: usize, log: bool },
    Reconstruct { points: Vec<[f64; 2]>, depth: usize },
    Series { values: Vec<f64>, augment: Vec<String>, depth: usize },
}

/// The answer to a request, or why it is refused.
///
/// ```
/// let request = br#"{"kind": "signature", "points": [[0,0], [1,0], [1,1]], "depth": 1, "log": false}"#;
/// let answer = sigpath_explore::respond(request, &Default::default())?;
/// assert!(answer.starts_with(r#"{"area":0.5,"#));
/// # Ok::<(), sigpath::Error>(())
/// ```
pub fn respond(request: &[u8], execution: &Execution) -> Result<String> {
    within("bytes", request.len(), MAX_REQUEST_BYTES)?;
    let request = serde_json::from_slice(request)
        .map_err(|error| Error::Invalid(format!("the request is malformed: {error}")))?;
    let answer = match request {
        Request::Degrees => (1..=MAX_DEPTH)
            .map(|depth| Target::degree(Shape::new(2, depth)?))
            .collect::<Result<_>>()?,
        Request::Signature { points, depth, log } => {
            let path = checked(points.as_flattened(), 2, depth)?;
            let transform = if log {
                Transform::logsignature(depth, Basis::Lyndon)
            } else {
                Transform::signature(depth)
            };
            json!({ "terms": terms(&transform, &path, &PLANE)?, "area": Transform::levy_area().apply(&path)?[(0, 1)] })
        }
        Request::Reconstruct { points, depth } => reconstruct(&points, depth, execution)?,
        Request::Series { values, augment, depth } => series(&values, &augment, depth, execution)?,
    };
    Ok(Value::to_string(&answer))
}

fn within(what: &str, count: usize, limit: usize) -> Result<()> {
    if count > limit {
        return Err(Error::Invalid(format!(
            "the explorer takes at most {limit} {what}, not {count}"
        )));
    }
    Ok(())
}

fn checked(values: &[f64], channels: usize, depth: usize) -> Result<Paths<'_, f64>> {
    within("points", values.len() / channels, MAX_POINTS)?;
    within("levels of depth", depth, MAX_DEPTH)?;
    Paths::even(values, values.len() / channels, channels)
}

/// Each feature's word, as its letters' names, with its value.
fn terms(transform: &Transform, path: &Paths<f64>, channels: &[&str]) -> Result<Vec<Value>> {
    within("terms", transform.feature_count(channels.len())?, MAX_TERMS)?;
    let (names, values) = (transform.feature_names(channels)?, transform.apply(path)?);
    Ok(names
        .iter()
        .zip(values)
        .map(|(name, value)| json!({ "word": word(name), "value": value }))
        .collect())
}

fn word(name: &str) -> Vec<&str> {
    name.split(['(', '>', ')']).skip(1).filter(|letter| !letter.is_empty()).collect()
}

fn reconstruct(points: &[[f64; 2]], depth: usize, execution: &Execution) -> Result<Value> {
    let (path, shape, deeper) = (
        checked(points.as_flattened(), 2, depth)?,
        Shape::new(2, depth)?,
        Transform::signature(depth + 1),
    );
    let (targets, _) = deeper.apply(&path)?.into_raw_vec_and_offset();
    let target = Target::new(&targets[..shape.signature_length()?], shape)?.start(&points[0])?;
    let found = target.reconstruct(execution)?;
    let (names, values) = (deeper.feature_names(&PLANE)?, found.curve.signature(depth + 1)?);
    // The next level was not aimed at, and so has no verdict.
    let term = |at: usize| json!({ "word": word(&names[at]), "target": targets[at], "value": values[at], "matched": found.matched.get(at) });
    Ok(
        json!({ "curve": found.curve.points(CURVE_POINTS)?.as_chunks::<2>().0, "terms": Vec::from_iter((0..names.len()).map(term)) }),
    )
}

fn series(
    values: &[f64],
    augment: &[String],
    depth: usize,
    execution: &Execution,
) -> Result<Value> {
    within("augmentations", augment.len(), MAX_STEPS)?;
    let series = checked(values, 1, depth)?;
    let steps = augment.iter().map(|step| step.parse()).collect::<Result<Vec<_>>>()?;
    let transform =
        Transform::signature(depth).augment(steps.clone()).channel_names(vec!["x".into()]);
    within("augmented points", transform.augmented_len(values.len()), 8 * MAX_POINTS)?;
    let terms = terms(&transform, &series, &["x"])?;
    let letters = Transform::signature(1).augment(steps).feature_names(&["x"])?;
    let path = transform.augmented(&series, execution)?;

    let (last, pairs) = (values[values.len() - 1], || values.windows(2));
    let trapezoids = pairs().map(|pair| (pair[0] + pair[1]) / 2.0).sum::<f64>();
    let statistics = [
        ("End point", Statistic::Endpoint(0), "S(x)", last),
        (
            "Average",
            Statistic::WindowAverage(0),
            "S(x,t)",
            if values.len() > 1 { trapezoids / pairs().len() as f64 } else { last },
        ),
        (
            "Realised variance",
            Statistic::RealisedVariance(0),
            "S(lead,lag) − S(lag,lead)",
            pairs().map(|pair| (pair[1] - pair[0]).powi(2)).sum(),
        ),
    ];
    let compare = |(name, statistic, formula, direct): (_, Statistic, _, f64)| {
        let value = statistic.apply(&series, None, Missing::Raise, execution)?[0];
        Ok(
            json!({ "name": name, "augment": statistic.augment(), "formula": formula, "direct": direct, "value": value }),
        )
    };
    Ok(json!({
        "channels": Vec::from_iter(letters.iter().flat_map(|name| word(name))),
        "path": Vec::from_iter(path.values.chunks(path.channels)),
        "terms": terms,
        "statistics": statistics.into_iter().map(compare).collect::<Result<Vec<_>>>()?,
    }))
}
