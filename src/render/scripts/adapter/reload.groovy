// Makes Jenkins read the jobs and builds that a restore has put into its home.
jenkins.model.Jenkins.get().reload()
