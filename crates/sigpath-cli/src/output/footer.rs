//! Ends a Parquet file so that older readers can open it.
//!
//! The footer says in which order each column's statistics are. For floats the writer always names
//! IEEE 754's, and polars up to 1.42 refuses a whole file that does. Our floats have no statistics,
//! so the older order is as true, and is put in its place.

use std::io::{self, Write};

use anyhow::Result;
use parquet::arrow::ArrowWriter;

/// The two orders in Thrift's compact form: a union's field 1 or 2, holding an empty struct.
const TYPE_ORDER: [u8; 3] = [0x1c, 0, 0];
const IEEE_754_ORDER: [u8; 3] = [0x2c, 0, 0];

/// The list of orders is the footer's last field. Then come its end, its length and `PAR1`.
const BYTES_AFTER_ORDERS: usize = 1 + 4 + 4;

/// Passes the rows on to a sink, and keeps the footer back.
pub(super) struct FooterHolder<W> {
    sink: W,
    footer: Option<Vec<u8>>,
}

impl<W> FooterHolder<W> {
    pub(super) fn new(sink: W) -> Self {
        Self { sink, footer: None }
    }
}

impl<W: Write> Write for FooterHolder<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match &mut self.footer {
            Some(footer) => footer.write(bytes),
            None => self.sink.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.sink.flush()
    }
}

/// Writes the last rows and the footer of a file with this many columns.
pub(super) fn close<W: Write + Send>(
    mut writer: ArrowWriter<FooterHolder<W>>,
    columns: usize,
) -> Result<()> {
    writer.flush()?;
    writer.inner_mut().footer = Some(Vec::new());
    let FooterHolder { mut sink, footer } = writer.into_inner()?;
    let mut footer = footer.unwrap_or_default();
    let end = footer.len() - BYTES_AFTER_ORDERS;
    let orders = footer[..end].as_rchunks_mut().1.iter_mut().rev().take(columns);
    orders
        .take_while(|order| [TYPE_ORDER, IEEE_754_ORDER].contains(order))
        .for_each(|order| *order = TYPE_ORDER);
    Ok(sink.write_all(&footer)?)
}
