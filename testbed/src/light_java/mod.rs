//! Takes the place of Java in an image, because a JVM needs minutes under emulation. The Pod's shell
//! scripts run for real, and this does the least that they expect of each Java program.

mod plugins;
mod server;

/// The version of Jenkins in the default image.
pub(crate) const JENKINS_VERSION: &str = "2.568.2";

/// Acts as the program that Java's arguments name.
pub fn run(arguments: &[String]) {
    let after = |ending: &str| {
        let position = arguments.iter().position(|argument| argument.ends_with(ending))?;
        Some(&arguments[position + 1..])
    };
    if let Some(arguments) = after("/plugins.groovy") {
        plugins::choose(arguments);
    } else if let Some(arguments) = after("/jenkins-plugin-manager.jar") {
        plugins::download(arguments);
    } else if after("/jenkins.war").is_some() {
        server::run();
    } else {
        panic!("the light Java knows no program in {arguments:?}");
    }
}
