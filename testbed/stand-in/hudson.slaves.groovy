package hudson.slaves

class JNLPLauncher {}

class DumbSlave extends hudson.model.Node {
    final String nodeName, remoteFS
    int numExecutors = 1
    String labelString = ''
    hudson.model.Node.Mode mode = hudson.model.Node.Mode.NORMAL

    DumbSlave(String name, String remoteFS, JNLPLauncher launcher) {
        nodeName = name
        this.remoteFS = remoteFS
    }

    Map toComputer() { [online: true] }
}

abstract class ComputerListener {}

class NodeProvisioner {
    static class NodeProvisionerInvoker implements Runnable {
        void run() {}
    }
}

class Cloud {
    static class CloudState {
        CloudState(Object label, int plannedCapacity) {}
    }
}
