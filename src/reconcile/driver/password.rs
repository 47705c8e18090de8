//! Finds the administrator's password: in the Secret, or else where Jenkins has generated one.

use super::round::QUESTION_TIMEOUT;
use super::{Backend, Cause, Command, Error, ObjectId, Round};
use crate::observe::inspection;
use crate::plan::Answer;
use crate::reconcile::Login;

const READ_GENERATED: [&str; 3] =
    ["sh", "-c", r#"cat "$JENKINS_HOME/secrets/jenkins-operator-password""#];

impl<B: Backend> Round<'_, B> {
    /// The administrator's [password](Login::Password). Nothing is changed.
    pub async fn login(mut self) -> Result<Login, Error> {
        self.refresh(None).await?;
        let access = self.access();
        let namespace = self.target.namespace();
        let (secret, [user, password]) = self.target.look(&self.snapshot(), |context| {
            (context.jenkins.admin_secret(), inspection::credentials(context))
        });
        let failure = |message: String| Err(Error::new(Cause::NotReady, message));
        let Some(user) = user else {
            return failure(format!(
                "the Secret {namespace}/{secret} does not exist, or has no key `{}`: check the \
                 namespace, or run `jenkube apply`",
                access.account_keys[0]
            ));
        };
        if let Some(password) = password.filter(|it| !it.is_empty()) {
            return Ok(Login::Password { user, password });
        }
        let Some(pod) = &access.pod else {
            return failure(format!(
                "the Secret {namespace}/{secret} has no password, so Jenkins generates one, but \
                 Jenkins is not up: run `jenkube status`"
            ));
        };
        let pod = ObjectId { api_version: "v1", kind: "Pod", namespace, name: pod };
        let command = Command {
            pod_uid: &access.pod_uid,
            container: access.container,
            words: &READ_GENERATED.map(str::to_owned),
            timeout: QUESTION_TIMEOUT,
        };
        match self.backend.exec(pod, command).await? {
            Answer::Output(password) => Ok(Login::Password { user, password }),
            Answer::Failure(cause) | Answer::Forbidden(cause) => failure(format!(
                "the Secret {namespace}/{secret} has no password, and the Pod has none that can be \
                 read: {cause}"
            )),
        }
    }
}
