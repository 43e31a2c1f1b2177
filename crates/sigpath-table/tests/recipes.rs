//! What a recipe takes, and how it is stored.

use sigpath::{Augmentation, Basis, Duration, Missing, Transform, Words};
use sigpath_table::{AnyRecipe, Channels, EventRecipe, Recipe};

fn of_paths(transform: Transform) -> AnyRecipe {
    AnyRecipe::Features(Recipe::new(transform, Channels::All))
}

fn of_events(transform: Transform) -> AnyRecipe {
    AnyRecipe::Events(EventRecipe::new(transform, "kind".into()))
}

#[test]
fn options_that_a_kind_of_recipe_cannot_use_are_refused() {
    let plain = || Transform::signature(2);
    let named = EventRecipe::new(plain().words(Words::Named(["S(a)".into()].into())), "e".into());
    for (recipe, cause) in [
        (of_paths(Transform::levy_area()), "no matrix of areas"),
        (of_paths(plain().channel_names(vec!["x".into()])), "from the table"),
        (of_paths(plain().timed(true)), "by its time column"),
        (of_events(Transform::logsignature(2, Basis::Lyndon)), "basis"),
        (of_events(plain().constant(true)), "constant"),
        (of_events(plain().missing(Missing::Drop)), "missing"),
        (of_events(plain().words(vec![vec![0]])), "need a vocabulary"),
        (AnyRecipe::Events(EventRecipe { min_count: 2, ..named }), "no minimum count"),
    ] {
        for refusal in [recipe.check(), AnyRecipe::from_json(&recipe.to_json()).map(drop)] {
            let message = refusal.unwrap_err().to_string();
            assert!(message.contains(cause), "{message}");
        }
    }
}

#[test]
fn a_length_of_time_beyond_64_bits_is_stored_whole() {
    let unit: Duration = "400000d1ns".parse().unwrap();
    let transform = Transform::signature(2).augment(vec![Augmentation::Time(Some(unit))]);
    for recipe in [of_paths(transform.clone()), of_events(transform)] {
        assert_eq!(AnyRecipe::from_json(&recipe.to_json()).unwrap(), recipe);
    }
}

#[test]
fn a_field_of_the_other_kind_of_recipe_is_unknown() {
    let json = of_paths(Transform::signature(2)).to_json().replacen('{', "{\"long\": true,", 1);
    assert!(AnyRecipe::from_json(&json).unwrap_err().to_string().contains("unknown field `long`"));
}
