//! For each line of `paths points channels depth`, prints the seconds that one call of the crate
//! takes on one thread. It answers line by line, so that it can take turns with other interfaces.

use std::error::Error;
use std::hint::black_box;
use std::num::NonZeroUsize;
use std::time::Instant;

use sigpath::{Execution, Paths, Transform};

fn main() -> Result<(), Box<dyn Error>> {
    let execution = Execution::default().threads(Some(NonZeroUsize::MIN));
    for line in std::io::stdin().lines() {
        let sizes = line?.split(' ').map(str::parse).collect::<Result<Vec<usize>, _>>()?;
        let &[count, points, channels, depth] = &sizes[..] else { return Err("four sizes".into()) };
        let values: Vec<_> = (0..count * points * channels).map(|at| (at as f64).sin()).collect();
        let (paths, transform) =
            (Paths::even(&values, points, channels)?, Transform::signature(depth));
        let (rows, columns) = transform.output_shape(&paths)?;
        let (mut out, mut best) = (vec![0.0; rows * columns], f64::INFINITY);
        let repeats = (10_000 / values.len()).max(1);
        for _ in 0..10 {
            let start = Instant::now();
            for _ in 0..repeats {
                transform.apply_into(&paths, black_box(&mut out), &execution)?;
            }
            best = best.min(start.elapsed().as_secs_f64() / repeats as f64);
        }
        println!("{best}");
    }
    Ok(())
}
