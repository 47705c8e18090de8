package hudson.model

class ListView {
    final String name
    String includeRegex

    ListView(String name, Object owner) { this.name = name }
}
