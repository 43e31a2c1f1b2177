//! Deals a batch out as pieces of paths, grouped by length, each with the row for its result.

use std::cmp::Reverse;

use super::batch::{Batch, Span};
use super::job::Columns;
use super::plan::Plan;
use crate::base::Row;

/// Paths that are sorted together. Enough to find neighbours of similar length, and few enough
/// that the list stays in cache however large the batch.
const WAVE: usize = 512;

/// A whole path and the row for its features, or a part of one and the row for its signature.
pub(super) struct Piece<'a> {
    pub span: Span<'a>,
    pub row: Row<'a>,
    pub is_whole: bool,
}

impl<'a> AsRef<Span<'a>> for Piece<'a> {
    fn as_ref(&self) -> &Span<'a> {
        &self.span
    }
}

/// Yields tasks: lists of pieces, longest first, that are a multiple of the walk's width.
pub(super) struct Dealer<'a> {
    pub batch: &'a dyn Batch,
    pub plan: &'a Plan,
    pub pieces_per_task: usize,
    /// The rows of features that are not dealt yet, and the job's place in them.
    pub out: Row<'a>,
    pub columns: Columns,
    /// The rows for the signatures of parts that are not dealt yet, and their length.
    pub parts: Row<'a>,
    pub part_len: usize,
    pub next_path: usize,
    pub wave: std::vec::IntoIter<Piece<'a>>,
}

impl<'a> Dealer<'a> {
    fn next_wave(&mut self) -> Vec<Piece<'a>> {
        let batch = self.batch;
        let is_ragged = self.plan.splits || batch.even_steps().is_none();
        let count = if is_ragged { WAVE } else { self.pieces_per_task };
        let paths = self.next_path..batch.len().min(self.next_path + count);
        self.next_path = paths.end;
        let mut pieces = Vec::with_capacity(paths.len());
        for path in paths {
            let span = batch.span(path);
            let row = self.columns.next_row(&mut self.out);
            let count = self.plan.piece_count(span.steps);
            if count == 1 {
                pieces.push(Piece { span, row, is_whole: true });
                continue;
            }
            for part in 0..count {
                let (first, last) = (part * span.steps / count, (part + 1) * span.steps / count);
                pieces.push(Piece {
                    span: Span { first, steps: last - first, ..span },
                    row: self.parts.split_off(self.part_len),
                    is_whole: false,
                });
            }
        }
        if is_ragged {
            pieces.sort_by_cached_key(|piece| Reverse(piece.span.steps));
        }
        pieces
    }
}

impl<'a> Iterator for Dealer<'a> {
    type Item = Vec<Piece<'a>>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.wave.len() == 0 {
            let wave = self.next_wave();
            if wave.len() <= self.pieces_per_task {
                return (!wave.is_empty()).then_some(wave);
            }
            self.wave = wave.into_iter();
        }
        Some(self.wave.by_ref().take(self.pieces_per_task).collect())
    }
}
