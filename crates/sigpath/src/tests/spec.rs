//! A transform as data: stored, and with its words given by name.

use crate::{Basis, Paths, Transform, Window, Words};

fn named(names: &[&str]) -> Words {
    Words::Named(names.iter().map(|&name| name.into()).collect())
}

#[test]
fn every_kind_of_transform_comes_back_from_json() {
    let window = Window::Recent { duration: "1000000d".parse().unwrap(), step: 2 };
    for transform in [
        Transform::signature(2).constant(true).strict(true).window(window),
        Transform::logsignature(3, Basis::Lyndon).words(vec![vec![0, 1]]),
        Transform::signature(2).words(named(&["S(x)"])).channel_names(vec!["x".into()]),
        Transform::levy_area().augment(vec!["time".parse().unwrap()]),
    ] {
        let json = serde_json::to_string(&transform).unwrap();
        assert_eq!(serde_json::from_str::<Transform>(&json).unwrap(), transform, "{json}");
    }
}

#[test]
fn a_name_chooses_the_feature_that_has_it() -> crate::Result<()> {
    let (channels, paths) =
        (["bid [€]", "f(x)"], Paths::even(&[0.0, 1.0, 3.0, 2.0, 1.0, 7.0], 3, 2)?);
    let all = Transform::signature(2)
        .constant(true)
        .augment(vec!["time".parse()?, "lead_lag(1)".parse()?]);
    let (names, row) = (all.feature_names(&channels)?, all.apply(&paths)?);
    let some = all.constant(false).channel_names(channels.map(String::from).into());
    for (name, &value) in names.iter().zip(&row) {
        let one = some.clone().words(named(&[name]));
        assert_eq!(
            (one.feature_names(&channels)?, one.apply(&paths)?[(0, 0)]),
            (vec![name.clone()], value)
        );
    }
    assert_eq!(
        some.clone().words(named(&["T > F(X).lag"])).feature_names(&channels)?,
        ["S(t>f(x).lag)"]
    );
    let error = some.words(named(&["S(t>ask)"])).apply(&paths).unwrap_err().to_string();
    assert!(error.contains("no channel \"ask\"") && error.contains("f(x).lead"), "{error}");
    Ok(())
}
