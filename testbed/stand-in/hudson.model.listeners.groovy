package hudson.model.listeners

import hudson.XmlFile
import hudson.model.Saveable

abstract class SaveableListener {
    void onChange(Saveable saved, XmlFile file) {}
}
