# Four sets of opposites. Each side is its English, its German, and a pattern for the German words that give its
# meaning and not the other's. `{}` stands for a thing and a place. All of it is model-written.
- kinds:
    - - ['Lock {}', '{} sperren', '\bsperr']
      - ['Unlock {}', '{} entsperren', 'entsperr']
    - - ['Enable {}', '{} aktivieren', '\baktivier']
      - ['Disable {}', '{} deaktivieren', 'deaktivier']
    - - ['Show {}', '{} anzeigen', 'anzeig|einblend|zeig']
      - ['Hide {}', '{} ausblenden', 'ausblend']
    - - ['Export {}', '{} exportieren', '']
      - ['Do not export {}', '{} nicht exportieren', 'nicht|kein']
    - - ['Import {}', '{} importieren', 'import']
      - ['Export {} too', '{} auch exportieren', 'export']
    - - ['Move {} to the left', '{} nach links verschieben', 'link[se]']
      - ['Move {} to the right', '{} nach rechts verschieben', 'recht[se]']
    - - ['Check {} before saving', '{} vor dem Speichern prüfen', '\b(be)?vor\b']
      - ['Check {} after saving', '{} nach dem Speichern prüfen', '\bnach(dem)?\b']
    - - ['Add {}', '{} hinzufügen', 'hinzu']
      - ['Remove {}', '{} entfernen', 'entfern']
    - - ['Always print {}', '{} immer drucken', 'immer|stets']
      - ['Never print {}', '{} nie drucken', '\bnie(mals)?\b']
    - - ['Copy {} with comments', '{} mit Kommentaren kopieren', '\bmit\b']
      - ['Copy {} without comments', '{} ohne Kommentare kopieren', '\bohne\b']
  things:
    the toolbar: Symbolleiste
    the status bar: Statusleiste
    the header row: Kopfzeile
    the selected chart: Ausgewähltes Diagramm
    the page frame: Seitenrahmen
    the search field: Suchfeld
  places:
    in every window: in jedem Fenster
    in this document: in diesem Dokument
    on all slides: auf allen Folien
    for new users: für neue Benutzer
    in the current sheet: in der aktuellen Tabelle
- kinds:
    - - ['Block {}', '{} blockieren', '\bblockier']
      - ['Allow {}', '{} erlauben', 'erlaub|zulass']
    - - ['Start {}', '{} starten', 'start']
      - ['Stop {}', '{} anhalten', 'anhalt|stopp|beend']
    - - ['Expand {}', '{} ausklappen', 'ausklapp|erweiter']
      - ['Collapse {}', '{} einklappen', 'einklapp|zuklapp']
    - - ['We saved {}', 'Wir haben {} gespeichert', '']
      - ['We have not saved {}', 'Wir haben {} nicht gespeichert', 'nicht|kein']
    - - ['Select {}', '{} auswählen', 'auswähl']
      - ['Deselect {}', '{} abwählen', 'abwähl']
    - - ['Move {} up', '{} nach oben verschieben', 'oben']
      - ['Move {} down', '{} nach unten verschieben', 'unten']
    - - ['Sort {} in ascending order', '{} aufsteigend sortieren', 'aufsteig']
      - ['Sort {} in descending order', '{} absteigend sortieren', 'absteig']
    - - ['Keep {}', '{} behalten', 'behalt']
      - ['Delete {}', '{} löschen', 'lösch']
    - - ['Make {} public', '{} öffentlich machen', 'öffentlich']
      - ['Make {} private', '{} privat machen', 'privat']
    - - ['Protect {}', '{} schützen', 'schützen']
      - ['Unprotect {}', 'Schutz für {} aufheben', 'aufheb']
  things:
    the comments: Kommentare
    the old messages: Alte Nachrichten
    the bookmarks: Lesezeichen
    all tasks: Alle Aufgaben
    the layers: Ebenen
    the video tracks: Videospuren
  places:
    in the side panel: in der Seitenleiste
    on this page: auf dieser Seite
    of the active profile: des aktiven Profils
    in each group: in jeder Gruppe
    on the server: auf dem Server
- kinds:
    - - ['Pin {}', '{} anheften', 'anheft']
      - ['Unpin {}', '{} lösen', '\blösen']
    - - ['Connect {}', '{} verbinden', 'verbinden']
      - ['Disconnect {}', '{} trennen', 'trenn']
    - - ['Mute {}', '{} stummschalten', 'stummschalten']
      - ['Unmute {}', 'Stummschaltung für {} aufheben', 'aufheb']
    - - ['You may edit {}', 'Sie dürfen {} bearbeiten', '']
      - ['You may not edit {}', 'Sie dürfen {} nicht bearbeiten', 'nicht|kein']
    - - ['Include {}', '{} einbeziehen', 'einbezieh|einschlie']
      - ['Exclude {}', '{} ausschließen', 'ausschlie']
    - - ['Maximize {}', '{} maximieren', 'maximier']
      - ['Minimize {}', '{} minimieren', 'minimier']
    - - ['List {} oldest first', '{} auflisten, älteste zuerst', 'ältest']
      - ['List {} newest first', '{} auflisten, neueste zuerst', 'neuest']
    - - ['Send {}', '{} senden', 'senden']
      - ['Receive {}', '{} empfangen', 'empfang']
    - - ['Loading {} succeeded', 'Laden: {} erfolgreich', 'erfolgreich']
      - ['Loading {} failed', 'Laden: {} fehlgeschlagen', 'fehlgeschl']
    - - ['Activate {}', '{} aktivieren', '\baktivier']
      - ['Deactivate {}', '{} deaktivieren', 'deaktivier']
  things:
    the channels: Kanäle
    the shared calendars: Geteilte Kalender
    the devices: Geräte
    all notes: Alle Notizen
    the reports: Berichte
    the chat rooms: Chaträume
  places:
    of your team: Ihres Teams
    in the main view: in der Hauptansicht
    for this session: für diese Sitzung
    from the last week: der letzten Woche
    on this computer: auf diesem Rechner
- kinds:
    - - ['Publish {}', '{} veröffentlichen', 'veröffentlichen']
      - ['Unpublish {}', '{} zurückziehen', 'zurückzieh']
    - - ['Attach {}', '{} anhängen', 'anhäng']
      - ['Detach {}', '{} abtrennen', 'trenn']
    - - ['Open {}', '{} öffnen', 'öffne']
      - ['Close {}', '{} schließen', 'schließ']
    - - ['We could read {}', 'Wir konnten {} lesen', '']
      - ['We could not read {}', 'Wir konnten {} nicht lesen', 'nicht|kein']
    - - ['Approve {}', '{} genehmigen', 'genehmig']
      - ['Reject {}', '{} ablehnen', 'ablehn']
    - - ['Pause {}', '{} anhalten', 'anhalt|pausier']
      - ['Resume {}', '{} fortsetzen', 'fortsetz']
    - - ['Put {} at the top', '{} oben anordnen', 'oben']
      - ['Put {} at the bottom', '{} unten anordnen', 'unten']
    - - ['Make {} visible', '{} sichtbar machen', '\bsichtbar']
      - ['Make {} invisible', '{} unsichtbar machen', 'unsichtbar']
    - - ['Freeze {}', '{} fixieren', 'fixieren']
      - ['Unfreeze {}', 'Fixierung für {} aufheben', 'aufheb']
    - - ['Update {} automatically', '{} automatisch aktualisieren', 'automatisch']
      - ['Update {} manually', '{} manuell aktualisieren', 'manuell']
  things:
    the drafts: Entwürfe
    the orders: Bestellungen
    the open requests: Offene Anfragen
    all tables: Alle Tabellen
    the templates: Vorlagen
    the invoices: Rechnungen
  places:
    of this month: dieses Monats
    in the archive: im Archiv
    for every customer: für jeden Kunden
    in your workspace: in Ihrem Arbeitsbereich
    from the other branch: aus dem anderen Zweig
