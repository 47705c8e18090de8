//! `password`: the one command that prints a secret.

use jenkube::Options;
use jenkube::reconcile::{Goal, Login, Round};

use super::{ClusterSession, Need};
use crate::args::{Choice, ClusterArgs, JenkinsAccessArgs};
use crate::{Failure, terminal};

/// The password alone goes to standard output, so that a script can read it.
pub(crate) async fn password(
    choice: &Choice,
    cluster: &ClusterArgs,
    options: Options,
) -> Result<(), Failure> {
    let session =
        ClusterSession::connect(choice, cluster, &JenkinsAccessArgs::default(), options).await?;
    let subject = session.only_subject(Need::Nothing)?;
    let login = Round::new(&session.adapter, subject.target()?, Goal::Converge).login().await;
    let Login::Password { user, password } = login.map_err(|it| subject.blamed(it.into()))? else {
        return Err(Failure::Other(subject.line("this Jenkins has no account with a password")));
    };
    eprintln!("The user is {}.", user.escape_debug());
    terminal::print(&(password + "\n"))
}
