//! Collects the result of an event recipe as compressed sparse rows.

use sigpath::{Execution, Workers};

use crate::error::refuse;
use crate::features::sorting;
use crate::tasks::spans;
use crate::{Features, Result};

/// The rows and columns of a wide result, less its zeros. A null is NaN.
#[derive(Default)]
pub struct SparseRows {
    /// The table's row that each row gets its keys from, in increasing order.
    pub rows: Vec<usize>,
    /// The number of entries in each row.
    pub lens: Vec<usize>,
    /// Row by row, each in increasing order.
    pub columns: Vec<i32>,
    /// One for each of `columns`.
    pub values: Vec<f64>,
}

impl Features<'_> {
    /// Collects a result that was prepared as [sparse](crate::Settings::is_sparse).
    pub fn sparse(&self, execution: &Execution) -> Result<SparseRows> {
        if !self.is_sparse() || i32::try_from(self.names().len()).is_err() {
            refuse!("this needs a sparse result, of fewer than 2^31 columns");
        }
        let mut all = SparseRows::default();
        self.run(&Workers::new(execution), &mut |block| {
            let count = all.values.len() + block.values.len();
            if count > all.values.capacity() {
                sigpath::check_memory(count as f64 * 24.0, || format!("{count} or more entries"))?;
            }
            all.rows.extend(block.rows);
            all.lens.extend(block.lens);
            all.columns.extend(block.words.iter().map(|&(_, column)| column as i32));
            all.values.extend(block.values);
            Ok(())
        })?;
        let Some(order) = sorting(&all.rows) else { return Ok(all) };
        let (spans, mut sorted) = (Vec::from_iter(spans(&all.lens)), SparseRows::default());
        sorted.columns.reserve_exact(all.columns.len());
        sorted.values.reserve_exact(all.values.len());
        for place in order {
            sorted.rows.push(all.rows[place]);
            sorted.lens.push(all.lens[place]);
            sorted.columns.extend_from_slice(&all.columns[spans[place].clone()]);
            sorted.values.extend_from_slice(&all.values[spans[place].clone()]);
        }
        Ok(sorted)
    }
}
