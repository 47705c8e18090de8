import hudson.model.ListView
import jenkins.model.Jenkins

Jenkins controller = Jenkins.get()
['seed-jobs': '.*job-dsl-seed.*', 'non-seed-jobs': '((?!seed)(?!jenkins).)*'].each { String name, String jobs ->
    if (controller.getView(name) == null) {
        ListView view = new ListView(name, controller)
        view.includeRegex = jobs
        controller.addView(view)
    }
}
controller.save()
