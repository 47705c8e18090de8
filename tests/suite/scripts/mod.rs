//! Runs the rendered shell under bash, and the rendered Groovy under Groovy 2.4.21 against the
//! doubles in `doubles/`. No real Jenkins takes part.

mod container;
mod init;
mod live;
mod seeds;
mod start;
