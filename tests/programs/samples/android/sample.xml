<?xml version="1.0" encoding="utf-8"?>
<resources xmlns:xliff="urn:oasis:names:tc:xliff:document:1.2">
    <string name="joiner">" or "</string>
    <string name="warning">Don\'t water <b>%1$s</b> for <xliff:g id="days">%2$d</xliff:g> days</string>
    <plurals name="plants">
        <item quantity="one">One plant</item>
        <item quantity="other">%d plants</item>
    </plurals>
</resources>
