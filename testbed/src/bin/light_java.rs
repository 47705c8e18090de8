//! The program that the guest's images have as `java`, unless a run names a real Jenkins.

fn main() {
    jenkube_testbed::light_java::run(&std::env::args().skip(1).collect::<Vec<_>>());
}
