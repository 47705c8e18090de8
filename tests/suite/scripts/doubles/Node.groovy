package hudson.model

class Node {
    enum Mode { NORMAL, EXCLUSIVE }
}
