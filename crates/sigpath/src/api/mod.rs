//! Layer 7: what users call.

mod arrays;
mod events;
mod functional;
mod gram;
mod operation;
mod pooled;
mod reconstruct;
mod stream;
mod tangent;
mod transform;

pub use arrays::{levy_area, logsignature, signature};
pub use events::{
    EventGradients, EventRows, EventState, EventStreams, EventTransform, Events, Outcomes, Pattern,
    PatternSearch, SparseIndex, SparsePlan,
};
pub use functional::{Functional, Statistic};
pub use gram::{MmdTest, SignatureKernel, Static};
pub use operation::{Operation, OperationKind};
pub use pooled::PooledSignatures;
pub use reconstruct::{Bezier, Reconstruction, Target};
pub use stream::{Piecewise, Stream, StreamState, Streams, Stretch};
pub use tangent::Tangent;
pub use transform::check_gradient;
