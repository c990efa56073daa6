//! Private to Sillage: the local server behind the timeline's page.
