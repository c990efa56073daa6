//! Private to Sillage: the timeline, or a profile, as a picture; and the catalogue as pages.
//!
//! A [`Picture`] is a sink that folds intervals into columns one pixel wide, so that what it holds,
//! and the SVG that it gives, depend on the picture's size alone.

mod axis;
mod flame;
mod folded;
mod legend;
mod picture;
mod rows;
mod site;
mod svg;

pub use flame::flame_graph;
pub use folded::folded_stacks;
pub use picture::Picture;
pub use site::site;
pub use svg::Caption;
