//! Backups with the real restic, restores and rollbacks, through the commands.

mod backups;
mod folders;
mod real_only;
mod rollbacks;

use jenkube_testbed::ObjectStore;

use crate::installation::*;

const IN_S3: &str = "repository: 's3:http://s3.test:9000/backups/ci', secret: restic";
/// The same repository, for restic on this machine.
const REPOSITORY: &str = "backups/ci";
const JOB: &str = "<project><description>first</description></project>";

impl Installation {
    /// Its Pods reach `store`, and the Secret `restic` opens that.
    fn beside(store: &ObjectStore) -> Self {
        let jenkins = Self::start();
        jenkins.machine.object_store.set(store.port).unwrap();
        let keys = ObjectStore::LOGIN.map(|(name, value)| format!("--from-literal={name}={value}"));
        jenkins.kubectl(&format!("create secret generic restic {}", keys.join(" ")), "");
        jenkins
    }

    #[track_caller]
    fn in_the_home(&self, line: &str) -> String {
        self.shell(&format!("set -e; cd $JENKINS_HOME; {line}"))
    }

    /// Writes the files of the job `a`.
    fn add_a_job(&self) {
        self.in_the_home(&format!("mkdir -p jobs/a/builds; echo '{JOB}' >jobs/a/config.xml"));
    }
}
