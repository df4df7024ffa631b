; Installs for the current user only, so it needs no administrator. windows.py defines the names in capitals.
Unicode true
RequestExecutionLevel user
ManifestDPIAware true
SetCompressor ${COMPRESSOR}
Name "MedTL ${VERSION}"
OutFile "${INSTALLER}"
InstallDir "$LOCALAPPDATA\Programs\MedTL"

!define UNINSTALL "Software\Microsoft\Windows\CurrentVersion\Uninstall\MedTL"
!define CLASSES "Software\Classes"

!include MUI2.nsh
!define MUI_WELCOMEPAGE_TEXT "MedTL will be installed for you alone.$\r$\n$\r$\nIt is for research use only. It is not a medical device, and not for diagnosis."
!define MUI_FINISHPAGE_RUN "$INSTDIR\${WINDOW}"
!insertmacro MUI_PAGE_WELCOME
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

; A running program cannot be deleted, and removing its libraries would break its training.
!macro RemoveProgram
  retry:
  ClearErrors
  Delete "$INSTDIR\${WINDOW}"
  Delete "$INSTDIR\medtl.exe"
  IfErrors 0 closed
  MessageBox MB_RETRYCANCEL "MedTL is open. Close it, then try again." /SD IDCANCEL IDRETRY retry
  Abort
  closed:
  RMDir /r "$INSTDIR\_internal"
!macroend

Section
  !insertmacro RemoveProgram
  SetOutPath "$INSTDIR"
  File /r "${PROGRAM}\*"
  WriteUninstaller "$INSTDIR\uninstall.exe"
  CreateShortcut "$SMPROGRAMS\MedTL.lnk" "$INSTDIR\${WINDOW}"

  ; MedTL joins "Open with", and leaves the hospital's own viewer as the default.
  WriteRegStr HKCU "${CLASSES}\MedTL.dicom" "" "DICOM image"
  WriteRegStr HKCU "${CLASSES}\MedTL.dicom\shell\open\command" "" '"$INSTDIR\${WINDOW}" "%1"'
  WriteRegStr HKCU "${CLASSES}\.dcm\OpenWithProgids" "MedTL.dicom" ""

  WriteRegStr HKCU "${UNINSTALL}" DisplayName MedTL
  WriteRegStr HKCU "${UNINSTALL}" DisplayVersion "${VERSION}"
  WriteRegStr HKCU "${UNINSTALL}" DisplayIcon "$INSTDIR\${WINDOW}"
  WriteRegStr HKCU "${UNINSTALL}" UninstallString '"$INSTDIR\uninstall.exe"'
SectionEnd

; The user's models, runs and reviews are elsewhere, and stay.
Section Uninstall
  !insertmacro RemoveProgram
  Delete "$INSTDIR\medtl.png"
  Delete "$INSTDIR\Third-party licences.txt"
  Delete "$INSTDIR\uninstall.exe"
  RMDir "$INSTDIR"
  Delete "$SMPROGRAMS\MedTL.lnk"
  DeleteRegKey HKCU "${CLASSES}\MedTL.dicom"
  DeleteRegValue HKCU "${CLASSES}\.dcm\OpenWithProgids" "MedTL.dicom"
  DeleteRegKey HKCU "${UNINSTALL}"
SectionEnd
