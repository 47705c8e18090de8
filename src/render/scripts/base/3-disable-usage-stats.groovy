import jenkins.model.Jenkins

Jenkins controller = Jenkins.get()
controller.setNoUsageStatistics(true)
controller.save()
